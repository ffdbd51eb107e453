// What a node's fence agent says, and whether it can be believed. An answer about a machine that
// does not run can be a proof. An answer about one that runs on is a check of the agent: any but
// "on" is a fault, and the agent is then not used until it has passed a check.

#ifndef NLC_CONTROLLER_NODE_FENCE_AGENT_H_
#define NLC_CONTROLLER_NODE_FENCE_AGENT_H_

#include <optional>
#include <string>

#include "controller/action.h"
#include "controller/journal.h"
#include "controller/node/evidence.h"

namespace nlc::controller {

class FenceAgent {
 public:
  struct Context {
    bool runs = false;  // by the node's heartbeats, or by its probe
    Instant last_heard;
    bool may_serve = false;
  };

  void OnNode(const kube::Change<kube::Node>& change);
  void OnOutcome(const Action& call, const Outcome& outcome, Instant now);
  // Sets `evidence.agent`, given `evidence.machine`.
  void OnTime(const kube::NodeRef& node, const Context& context, Instant now, Evidence& evidence,
              Journal& journal);

  // When to ask for the status again. `pressing` means that a fence may depend on the answer.
  Instant NextQuestion(bool pressing) const;
  // Empty if there is none. The leader notes it on the Node, so that its successor knows too.
  const Symbol& fault() const { return fault_; }
  void UpdateAnnotations(const kube::Node& node, MapEdit& annotations) const;

 private:
  void ForgetAnswers(Instant now);

  bool runs_ = false;
  Instant answers_count_from_ = kLongAgo;  // of calls that began then or later
  int answers_ = 0;
  Instant answered_at_ = kLongAgo;
  model::Power says_ = model::Power::kUnknown;
  std::optional<Symbol> unsettled_fault_;  // of the last answer, until the machine runs on or not
  Symbol fault_;
  Instant may_serve_until_ = kLongAgo;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_FENCE_AGENT_H_
