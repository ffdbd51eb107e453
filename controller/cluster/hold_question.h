// The question that comes before the hold: since when have so many workers been silent that they
// could make a hold? A node that fell silent before that has failed on its own. The answer takes a
// pass over all nodes, a roll call, so it is worked out only while a node or the hold waits for it.

#ifndef NLC_CONTROLLER_CLUSTER_HOLD_QUESTION_H_
#define NLC_CONTROLLER_CLUSTER_HOLD_QUESTION_H_

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/interned.h"
#include "base/time.h"
#include "controller/time_queue.h"
#include "model/timings.h"

namespace nlc::controller {

inline constexpr int kFewestNodesToHold = 5;

// The fewest of a zone's workers that are `threshold` of them.
int FewestToHold(int workers, double threshold);

class HoldQuestion {
 public:
  // When each node that counts was last heard. kLongAgo stands for "not since we started".
  struct RollCall {
    std::vector<Instant> nodes;
    std::map<std::string_view, std::vector<Instant>> workers_by_zone;

    void Add(Instant heard, bool worker, std::string_view zone) {
      nodes.push_back(heard);
      if (worker) workers_by_zone[zone].push_back(heard);
    }
  };

  // The times that heard_since() and settled_since() must reach for a node. kNever is no wait.
  struct Wait {
    Instant heard_since = kNever;
    Instant settled_since = kNever;
  };

  // The node has changed.
  void OnNode(const Symbol& node, Wait wait);
  // In `or_answering`, a machine that answers a probe counts as heard just now. It is absent
  // without probes. Returns the nodes whose wait is over.
  std::vector<Symbol> OnRollCall(RollCall heard, std::optional<RollCall> or_answering,
                                 double threshold, Instant now);

  // So many workers have been heard since this time that the rest could make no hold. It only
  // grows.
  Instant heard_since() const { return heard_since_; }
  // The same, also counting machines that answer probes. A node's pods and taint wait for this one.
  Instant settled_since() const { return settled_since_; }
  bool is_awaited() const { return !awaiting_heard_.empty() || !awaiting_settled_.empty(); }
  // Whether a roll call could give a new answer, and from when one is allowed.
  bool is_outdated() const { return outdated_; }
  Instant next_roll_call() const { return After(last_roll_call_, model::kRollCallInterval); }

 private:
  Instant heard_since_ = kLongAgo;
  Instant settled_since_ = kLongAgo;
  Instant last_roll_call_ = kLongAgo;
  bool outdated_ = false;
  TimeQueue awaiting_heard_;
  TimeQueue awaiting_settled_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_HOLD_QUESTION_H_
