#include "test/sim/common_checks.h"

#include <optional>
#include <vector>

#include "controller/controller.h"
#include "runtime/forecaster.h"

namespace nlc::sim {
namespace {

// The parts that are likeliest to differ.
std::string Describe(const controller::Outlook& outlook) {
  std::string text = fmt::format(
      "deadline {}, leftover {}, beyond a shield {}, {} to check, {} ties, {} left unready, {}, {}",
      outlook.deadline.time_since_epoch() / 1ms, outlook.leftover, outlook.beyond_shield,
      outlook.to_check.size(), outlook.ties.depends_on.size(), outlook.pods_left_unready,
      outlook.finding ? model::kFindingNames.at(static_cast<size_t>(*outlook.finding)) : "",
      model::kShieldReasons[outlook.shield]);
  for (const model::PendingStep& step : outlook.steps) {
    text += fmt::format("; {} at {} ({})", model::kStepNames.at(static_cast<size_t>(step.step)),
                        step.due.time_since_epoch() / 1ms,
                        model::kObstacleNames.at(static_cast<size_t>(step.obstacle)));
  }
  for (const model::PodStep& step : outlook.pod_steps) {
    text += fmt::format("; for a pod, {} at {} ({})",
                        model::kStepNames.at(static_cast<size_t>(step.step)),
                        step.due.time_since_epoch() / 1ms,
                        model::kObstacleNames.at(static_cast<size_t>(step.obstacle)));
  }
  const controller::Tally& tally = outlook.membership.tally;
  return text + fmt::format("; overdue {}, silent {}, waiting {}, unattended {}", outlook.overdue,
                            tally.silent, tally.waiting, tally.unattended);
}

// The times of a removal and of a first shield are read from the wall clock, which is coarser than
// the monotonic one.
template <typename Steps>
void Align(Steps& fresh, const Steps& stored) {
  for (size_t i = 0; i < std::min(fresh.size(), stored.size()); ++i) {
    if ((fresh[i].step == model::Step::kRemovePods || fresh[i].step == model::Step::kShield) &&
        fresh[i].due <= After(stored[i].due, 1s) && stored[i].due <= After(fresh[i].due, 1s))
      fresh[i].due = stored[i].due;
  }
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
    if (!entry.node.exists() && !entry.node.leaves_orphans()) continue;
    // Where our clock is wrong we go by the server's Date, which is cut to whole seconds.
    const controller::Now& now = copy.cluster().now;
    const Instant expiry = entry.node.pause().NextWake(now);
    const auto is_imminent = [&](const model::PendingStep& step) {
      return step.step == model::Step::kRemovePods && step.due > now.instant &&
             step.due < now.instant + 1s;
    };
    if (coverage_.Excuses("stale-plan", (expiry <= now.instant && expiry > now.instant - 1s) ||
                                            std::ranges::any_of(entry.outlook.steps, is_imminent)))
      continue;
    controller::NodeState node = entry.node;
    controller::Journal unheard;
    if (node.exists()) node.OnTime(copy.cluster(), unheard);
    controller::Outlook fresh = PlanNode(node, copy.cluster()).outlook;
    Align(fresh.steps, entry.outlook.steps);
    Align(fresh.pod_steps, entry.outlook.pod_steps);
    if (!coverage_.Judge("stale-plan", fresh == entry.outlook)) {
      throw Violation("stale-plan",
                      fmt::format("{} has [{}] for {}, and would now plan [{}]", process.identity(),
                                  Describe(entry.outlook), name, Describe(fresh)));
    }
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
