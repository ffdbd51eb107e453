// When a node was last heard, on our own clock. No I/O.

#ifndef NLC_LEASES_HEARTBEATS_H_
#define NLC_LEASES_HEARTBEATS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "kube/objects/objects.h"

namespace nlc::leases {

enum class Source : uint8_t { kFirstSight, kLease, kStatus };
inline constexpr std::array<std::string_view, 3> kSourceNames = {"first_sight", "lease", "status"};

// One timestamp that a kubelet keeps rewriting. Its values are only ever compared for equality,
// so the kubelet's clock may be wrong, and may step either way.
class Pulse {
 public:
  // Whether this value, in this version of its object, is a new heartbeat.
  bool Observe(std::optional<WallTime> value, std::string_view version);

 private:
  std::array<std::optional<WallTime>, 6> recent_;  // the newest first
  std::string newest_version_;
  std::optional<WallTime> last_seen_;  // whether or not it counted
};

// The last five intervals between the heartbeats of one source.
class Rhythm {
 public:
  // Only a watch delivers every heartbeat as it happens, so one found by a list or a read starts
  // and ends no interval.
  void Add(Instant heard, bool watched);
  // Nothing until there are two intervals.
  std::optional<Duration> median() const;

 private:
  std::array<uint32_t, 5> milliseconds_{};  // the newest first
  uint32_t count_ = 0;
  Instant last_watched_ = kNever;
};

class Heartbeats {
 public:
  // Each says whether the node was heard. `watched` is whether a watch delivered the object.
  bool OnLease(const kube::Lease& lease, Instant now, bool watched);
  bool OnStatus(const kube::Node& node, Instant now, bool watched);

  // First sight counts as hearing the node, whatever its timestamps say.
  void OnFirstSight(const kube::Node& node, const kube::Lease* lease, Instant now);

  // For a forecast, which has no use for each heartbeat of a healthy node.
  void PresumeHeard(Instant until) { Hear(Source::kLease, until); }

  Instant last_heard() const { return last_heard_; }
  Source source() const { return source_; }
  // The usual time between its heartbeats, once that has been measured.
  std::optional<Duration> pace() const;

 private:
  bool Hear(Source source, Instant now);

  Pulse lease_;
  Pulse status_;
  Rhythm lease_rhythm_;
  Rhythm status_rhythm_;
  // A kubelet may post its status twice between Lease renewals. After more posts than that, the
  // pace is measured from its status.
  static constexpr uint8_t kStatusesOfALeaselessNode = 3;
  uint8_t statuses_since_lease_ = kStatusesOfALeaselessNode;
  Instant last_heard_ = kLongAgo;
  Source source_ = Source::kFirstSight;
};

}  // namespace nlc::leases

#endif  // NLC_LEASES_HEARTBEATS_H_
