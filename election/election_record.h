#ifndef NLC_ELECTION_ELECTION_RECORD_H_
#define NLC_ELECTION_ELECTION_RECORD_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/time.h"
#include "election/election_settings.h"

namespace nlc::election {

// The election Lease as last read, and the next versions of it in the form that client-go writes.
class ElectionRecord {
 public:
  static absl::StatusOr<ElectionRecord> Parse(std::string_view json);

  bool exists() const { return !document_.empty(); }
  const std::string& holder() const { return holder_; }
  const std::string& version() const { return version_; }
  Duration duration() const { return duration_; }
  bool SameSpec(const ElectionRecord& other) const { return spec_ == other.spec_; }

  // Keeps the last holder and its term.
  void MarkDeleted() { document_.clear(); }

  // Request bodies. They carry the version that was read, so a race gives 409.
  std::string ClaimedBy(std::string_view identity, const ElectionSettings& settings,
                        WallTime now) const;
  std::string Released(WallTime now) const;

 private:
  std::string document_;
  std::string spec_;
  std::string holder_;
  std::string version_;
  Duration duration_{};
  int64_t transitions_ = 0;
};

}  // namespace nlc::election

#endif  // NLC_ELECTION_ELECTION_RECORD_H_
