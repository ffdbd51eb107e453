#include "test/sim/common_checks.h"

#include <optional>
#include <vector>

#include "controller/controller.h"
#include "runtime/forecaster.h"

namespace nlc::sim {
namespace {

// Empty if there is none.
std::string_view FirstDifference(const controller::Outlook& a, const controller::Outlook& b) {
  if (a.steps != b.steps) return "steps";
  if (a.pod_steps != b.pod_steps) return "steps of pods";
  if (a.membership != b.membership) return "counts for its zone";
  if (a.ties != b.ties || a.to_check != b.to_check) return "pods to check or to follow";
  if (a.finding != b.finding || a.report != b.report) return "findings";
  return a != b ? "details" : "";
}

}  // namespace

CommonChecks::CommonChecks(Cluster& cluster, Coverage& coverage, bool has_plain_zones)
    : cluster_(cluster),
      coverage_(coverage),
      truth_(cluster),
      never_worse_(cluster, truth_, coverage, has_plain_zones),
      silence_(cluster, truth_, coverage),
      safety_(cluster, truth_, silence_, coverage),
      lateness_(cluster, truth_, silence_, coverage) {}

void CommonChecks::OnTime(const model::Policy* policy) {
  never_worse_.set_policy(policy);
  silence_.Sample(policy);
  safety_.NoteStaleProofs(policy);
  lateness_.OnTime(policy);
  for (const auto& process : cluster_.processes()) {
    coverage_.Require("invariant", process->board().Cluster()->stats.broken_invariants == 0,
                      "{} has logged one that does not hold", process->identity());
    if (!process->running() || process->paused() || !process->board().Cluster()->loaded) continue;
    CheckPlans(*process);
    if (++looks_ % 100 == 0) CheckForecast(*process);
  }
}

// A node is planned again only when something tells the controller to. So a plan that differs from
// a fresh one shows an input that nobody follows.
void CommonChecks::CheckPlans(Process& process) {
  controller::Controller copy = process.core();
  while (!copy.Reconcile()) continue;
  for (const auto& [name, entry] : copy.nodes().entries) {
    if (!entry.node.exists()) continue;
    controller::NodeState node = entry.node;
    controller::Journal unheard;
    node.OnTime(copy.cluster(), unheard);
    const std::string_view part = FirstDifference(PlanNode(node, copy.cluster()).outlook, entry.outlook);
    coverage_.Require("stale-plan", part.empty(), "{} would now plan {} with other {}", process.identity(), name, part);
  }
}

// Whatever state a replica is in, it can say what a node's death would bring.
void CommonChecks::CheckForecast(Process& process) {
  const std::vector<model::NodeSnapshotRef> nodes = process.board().All().nodes;
  if (nodes.empty() || cluster_.flags().controller.companion()) return;
  const kube::NodeRef dead = nodes[looks_ / 100 % nodes.size()]->node;
  if (process.core().nodes().Find(*dead) == nullptr) return;
  process.Post([this, &process, dead] {
    process.forecaster().Begin(
        {dead}, std::nullopt, [this, dead](absl::StatusOr<model::Future> future) {
          coverage_.Require("forecast",
                            future.ok() && future->nodes[Symbol(dead->name)].verdict != kNever,
                            "it foresees no verdict if {} dies", dead->name);
        });
  });
}

}  // namespace nlc::sim
