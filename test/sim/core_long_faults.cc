// Seeds in which one machine dies for good, and one thing goes wrong for long. Amid other
// incidents, that would be an excuse for nearly any lateness.

#include <fmt/format.h>

#include <string>

#include "test/sim/core_scenario.h"

namespace nlc::sim {

Duration CoreScenario::BeginLongFault() {
  const Duration period = 16 * grace_;
  for (int i = random_.Between(5, 10); i > 0; --i) {
    nodes_.push_back(fmt::format("n{}", nodes_.size() + 1));
    AddNode(nodes_.back());
    pods_.push_back(fmt::format("p{}", pods_.size() + 1));
    cluster_.AddPod(pods_.back(), nodes_.back(), RandomTolerations());
  }
  SetGoodPolicy();
  StartReplicas();
  const std::string victim = nodes_.front();
  Later(Graces(3, 4), [this, victim] { StopFor(victim, 24h); });
  switch (random_.Between(1, 5)) {
    case 1:
      RepeatShortOutages(period);
      break;
    case 2:
      cluster_.Inject({Fault::kLongLink, period, "", random_.Between(150ms, 300ms)});
      break;
    case 3:
      RefuseEvictions(victim);
      break;
    case 4:
      HangMostPods(victim);
      break;
    default:
      CutOffEveryKubelet();
  }
  return period;
}

// Each is long enough to be an outage, and the next comes before a grace period is over.
void CoreScenario::RepeatShortOutages(Duration period) {
  const Fault fault = random_.OneOf({Fault::kStoreFrozen, Fault::kProcessPaused});
  for (Duration delay = Graces(3, 6); delay < period; delay += Graces(1.1, 1.2))
    Later(delay, [this, fault] { cluster_.Inject({fault, grace_ * 3 / 10}); });
}

void CoreScenario::RefuseEvictions(const std::string& victim) {
  cluster_.Inject({Fault::kBudgetRefuses});
  if (random_.Percent(50)) return;
  Later(Graces(5, 7), [this, victim] {
    Edit(Kind::kNode, victim,
         [](Object& node) { node.taints.push_back({kShutdownTaint, "", "NoSchedule"}); });
  });
}

// The victim's other pod comes after them in every order.
void CoreScenario::HangMostPods(const std::string& victim) {
  Injection webhook{.fault = Fault::kWebhookHangs, .amount = 30s};
  for (int i = 0; i < 30; ++i) {
    const std::string name = fmt::format("covered{}", i);
    cluster_.AddPod(name, victim, DefaultTolerations(0));
    webhook.objects.insert(name);
  }
  cluster_.Inject(webhook);
}

// With a pool whose verdicts come before the other nodes are overdue.
void CoreScenario::CutOffEveryKubelet() {
  policy_->pools.front().grace_period = Graces(0.27, 0.3);
  Say("pool x now has a grace period of " + FormatDuration(policy_->pools.front().grace_period));
  cluster_.SetPolicy(*policy_);
  Later(Graces(2.2, 3), [this] { cluster_.Inject({Fault::kKubeletsCutOff, Graces(1, 3)}); });
}

}  // namespace nlc::sim
