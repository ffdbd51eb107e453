// In a dry run: how our verdict on a node compares with that of the controller that acts.

#ifndef NLC_CONTROLLER_NODE_COMPARISON_H_
#define NLC_CONTROLLER_NODE_COMPARISON_H_

#include <string_view>

#include "base/time.h"
#include "controller/journal.h"
#include "controller/node/liveness.h"

namespace nlc::controller {

class Comparison {
 public:
  void OnOurVerdict(Instant now) { ours_at_ = now; }
  // `about_to`: our verdict was nearly due. Two controllers see a heartbeat at different times.
  void OnTheirVerdict(std::string_view node, const Liveness& liveness, bool about_to, Instant now,
                      Journal& journal);
  void OnHeard(std::string_view node, Journal& journal);

  bool has_our_verdict() const { return ours_at_ != kNever; }

 private:
  Instant ours_at_ = kNever;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_COMPARISON_H_
