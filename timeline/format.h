// A timeline as it is stored: the format's version, a colon, and a nodelifecycle.v1.Timeline in
// base64.

#ifndef NLC_TIMELINE_FORMAT_H_
#define NLC_TIMELINE_FORMAT_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/time.h"
#include "timeline/posting.h"

namespace nlc::timeline {

// Of the message. In base64 that is three quarters of what an object's annotations may have.
inline constexpr size_t kMostBytes = size_t{144} << 10U;
inline constexpr size_t kLongestText = 2 * kMostBytes;
inline constexpr Duration kMostAge = 30 * 24h;

// Of an incident. With these limits, a single incident fits in kMostBytes.
inline constexpr int kMostEntries = 150;
inline constexpr int kMostImpacts = 200;
inline constexpr int kMostPodHashes = 8;
inline constexpr int kMostWorkloadsOfAnEntry = 8;
inline constexpr size_t kMostBytesOfNames = size_t{40} << 10U;
inline constexpr size_t kMostBytesOfPeriods = size_t{40} << 10U;
inline constexpr size_t kLongestReason = 160;
inline constexpr size_t kLongestName = 128;  // of a taint or a workload

std::string Encode(std::string_view serialized);
// kDataLoss if it is damaged or holds more than a Ledger would store, and kUnimplemented if a later
// release has written it.
absl::StatusOr<v1::Timeline> Decode(std::string_view text);

google::protobuf::Timestamp ToMessage(WallTime time);
WallTime FromMessage(const google::protobuf::Timestamp& time);
google::protobuf::Duration ToMessage(std::chrono::milliseconds duration);
std::chrono::milliseconds FromMessage(const google::protobuf::Duration& duration);

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_FORMAT_H_
