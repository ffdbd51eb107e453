#include "controller/node/fence_agent.h"

#include <algorithm>
#include <utility>

#include "base/backoff.h"
#include "kube/objects/names.h"
#include "model/timings.h"

namespace nlc::controller {
namespace {

std::string_view NotedFault(const kube::Node& node) {
  return kube::Find(node.annotations, kube::kAgentFaultAnnotation).value_or("");
}

}  // namespace

void FenceAgent::OnNode(const kube::Change<kube::Node>& change) {
  if (change.before == nullptr || NotedFault(*change.before) != NotedFault(*change.after))
    fault_ = NotedFault(*change.after);
}

void FenceAgent::OnOutcome(const Action& call, const Outcome& outcome, Instant now) {
  // An agent can report success too early, so only the next status counts.
  if (!IsRead(call.request)) return ForgetAnswers(now);
  if (call.began < answers_count_from_) return;
  ++answers_;
  answered_at_ = now;
  says_ = outcome.power;
  if (!runs_) return;
  unsettled_fault_ = says_ == model::Power::kOff
                         ? R"(it says "off" while the node runs, so it reaches the wrong machine)"
                         : outcome.error;
}

void FenceAgent::OnTime(const kube::NodeRef& node, const Context& context, Instant now,
                        Evidence& evidence, Journal& journal) {
  const MachineEvidence& machine = evidence.machine;
  const bool turned = context.runs != std::exchange(runs_, context.runs);
  if (turned || (!runs_ && context.last_heard > answers_count_from_)) ForgetAnswers(now);

  if (machine.is_lost()) unsettled_fault_.reset();  // it may be rebooting
  // An open connection shows a loss sooner than a closed port does.
  const Duration doubt =
      machine.connected_since != kNever ? model::kProofContradictedAfter : model::kVerdictAfterLoss;
  if (unsettled_fault_ &&
      (context.last_heard > After(answered_at_, model::kWatchSkew) ||
       (machine.answers && evidence.Reached(After(answered_at_, doubt), now)))) {
    const Symbol before = std::exchange(fault_, *std::exchange(unsettled_fault_, std::nullopt));
    if (fault_.empty()) answers_ = 0;
    if (!fault_.empty() && fault_ != before)
      journal.Record({Fact::Kind::kAgentFault, node, nullptr, *fault_});
  }

  // Pods must fail their checks for longer than a pause. A loss has lasted that long already.
  if (context.may_serve || (turned && runs_)) may_serve_until_ = kNever;
  if (!context.may_serve) {
    may_serve_until_ =
        std::min(may_serve_until_, machine.is_lost() ? now : After(now, model::kVerdictAfterLoss));
  }
  evidence.agent = {
      .says = says_,
      .said_at = answered_at_,
      .proves_off = says_ == model::Power::kOff && !runs_ && fault_.empty() &&
                    !evidence.Reached(After(answered_at_, model::kAgentAnswerLasts), now),
      .may_serve = !evidence.Reached(may_serve_until_, now)};
}

Instant FenceAgent::NextQuestion(bool pressing) const {
  // Only a machine that runs can clear its agent of a fault.
  if (unsettled_fault_ || (!fault_.empty() && !runs_)) return kNever;
  return After(answered_at_,
               pressing || !fault_.empty()
                   ? Backoff(answers_, model::kFirstAgentRetry, model::kLongestAgentRetry)
                   : model::kAgentCheckInterval);
}

void FenceAgent::UpdateAnnotations(const kube::Node& node, MapEdit& annotations) const {
  if (*fault_ == NotedFault(node)) return;
  annotations.emplace_back(kube::kAgentFaultAnnotation,
                           fault_.empty() ? std::nullopt : std::optional(*fault_));
}

void FenceAgent::ForgetAnswers(Instant now) {
  answers_count_from_ = now;
  answers_ = 0;
  answered_at_ = kLongAgo;
  says_ = model::Power::kUnknown;
  unsettled_fault_.reset();
}

}  // namespace nlc::controller
