// A node's NoExecute taints: since when each has counted, and the node's place in its zone's queue
// for the next. Each taint has a clock, which a swap of not-ready and unreachable keeps running.
//
//   no clock ── the taint appears ──▶ running ── the taint comes off ──▶ no clock
//                                      ▲   │ ours, and the node was Ready: it starts again
//                                      └───┘

#ifndef NLC_CONTROLLER_NODE_TAINTS_H_
#define NLC_CONTROLLER_NODE_TAINTS_H_

#include <optional>
#include <vector>

#include "base/time.h"
#include "controller/now.h"
#include "kube/objects/objects.h"
#include "model/countdown.h"

namespace nlc::controller {

class Taints {
 public:
  // `saw_it_happen` is false at start-up, when clocks run from the taints' stamps. Returns when a
  // taint of ours was added, if one is new.
  std::optional<Instant> OnNode(const kube::Change<kube::Node>& change, bool saw_it_happen,
                                const Now& now);
  void OnTurnFailed(Instant now) { sent_back_at_ = now; }

  // An edit that was sent may show up in the watch, whatever became of its answer.
  void OnEditSent() { edit_may_land_ = true; }
  void OnEditSettled() { edit_may_land_ = false; }

  // Only `taint`, `since` and `swapped_at` are set.
  const std::vector<model::Countdown>& clocks() const { return clocks_; }
  // Whether each NoExecute taint of the Node has a clock, and nothing else has.
  bool Follows(const kube::Node& node) const;
  // When the node last went to the back of its zone's queue.
  Instant sent_back_at() const { return sent_back_at_; }
  bool edit_may_land() const { return edit_may_land_; }

 private:
  // The running clock that a taint takes over, if it is the same taint or its swap.
  const model::Countdown* FindClock(const kube::Change<kube::Node>& change,
                                    const kube::Taint& taint) const;

  std::vector<model::Countdown> clocks_;
  Instant sent_back_at_ = kLongAgo;
  bool edit_may_land_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_TAINTS_H_
