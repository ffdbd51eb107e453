// What one replica could know, going only by its traffic on the wire.

#ifndef NLC_TEST_SIM_WIRE_LOG_H_
#define NLC_TEST_SIM_WIRE_LOG_H_

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "test/sim/request.h"

namespace nlc::sim {

class WireLog {
 public:
  struct Read {
    Instant began;
    Instant answered;
    uint64_t requests_begun;  // when it was answered
    bool found;
  };

  WireLog(Instant started, Duration grace_period)
      : started_(started), grace_(grace_period), last_success_(started) {}

  void OnAnswered(const Request& request, const Answer& answer, Instant now,
                  uint64_t requests_begun);

  // Of the consistent reads of a Lease or a Node that were answered shortly before the write was
  // begun, the last to begin.
  std::optional<Read> RecentRead(Kind kind, const std::string& name, const Request& write,
                                 Duration grace) const;
  // For a node with this grace period: when the last outage beyond doubt ended, at the earliest.
  // `by` itself if one was under way.
  Instant OutageEnded(Instant by, Duration grace) const;
  // At most this much of the time from `from` to `to` lay between such outages.
  Duration Uptime(Instant from, Instant to, Duration grace) const;
  // The control ConfigMap as it was last shown by then, if it was.
  ObjectRef Control(Instant by) const;
  bool HasSeen(const std::string& uid) const { return pods_.contains(uid); }
  // Whether a list was the first to show it that pod.
  bool FoundInList(const std::string& uid) const {
    return HasSeen(uid) && pods_.at(uid) == kube::Verb::kList;
  }
  // Whether the last that it was told of the election names another holder.
  bool deposed() const { return deposed_; }
  Instant started() const { return started_; }

 private:
  void NoteRead(const Request& request, const Answer& answer, Read read);
  void NoteWrite(const Request& request, const Answer& answer, Instant now);
  void NoteObject(const ObjectRef& object, kube::Verb shown_by, Instant now);

  const Instant started_;
  const Duration grace_;

  Instant last_success_;
  Instant last_news_ = kLongAgo;  // of a heartbeat
  int failed_writes_ = 0;
  // Times without a read that worked, or without a heartbeat while writes failed.
  struct Gap {
    Instant from;
    Instant to;
    bool writes_failed = false;
  };
  std::vector<Gap> gaps_;

  std::map<std::pair<Kind, std::string>, std::vector<Read>> reads_;  // a list has no name
  Instant lease_list_began_;
  std::map<std::tuple<bool /* listed */, Kind, std::string>, std::optional<WallTime>> heartbeats_;
  std::vector<std::pair<Instant, ObjectRef>> controls_;
  std::map<std::string, kube::Verb> pods_;  // what first showed each uid
  bool deposed_ = false;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_WIRE_LOG_H_
