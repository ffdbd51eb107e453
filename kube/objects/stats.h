// What the client and the caches count, as plain values that a snapshot can carry.

#ifndef NLC_KUBE_OBJECTS_STATS_H_
#define NLC_KUBE_OBJECTS_STATS_H_

#include <array>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>

#include "base/enum_array.h"
#include "base/time.h"

namespace nlc::kube {

// Finished requests by Kubernetes verb (a literal) and HTTP code, which is 0 if none arrived.
using RequestCounts = std::map<std::pair<std::string_view, int>, uint64_t>;

// Why a watch was started again.
enum class Restart : uint8_t { kClosed, kFailed, kExpired, kMalformed, kSilent, kBehind, kReload };
inline constexpr std::array<std::string_view, 7> kRestartNames = {
    "closed", "failed", "expired", "malformed", "silent", "behind", "reload"};

struct CacheStats {
  std::string_view resource;  // a literal: "nodes", "leases", "pods" or "configmaps"
  bool loaded = false;
  bool forbidden = false;  // the last attempt to load it was refused for lack of permission
  size_t objects = 0;
  // The last sign that the cache follows the server: a list, an event, a bookmark or a watch that
  // ended on time. On a quiet cluster those come about half a grace period apart.
  Instant last_contact = kLongAgo;
  EnumArray<Restart, uint64_t, kRestartNames.size()> restarts{};
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_OBJECTS_STATS_H_
