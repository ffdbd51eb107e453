#include "runtime/action_log.h"

#include <string_view>
#include <variant>

#include "base/log.h"
#include "base/overloaded.h"

namespace nlc::runtime {
namespace {

struct Wording {
  std::string_view failed;
  std::string_view done;
  std::string_view in_dry_run;
};

Wording WordingOf(const controller::Request& request) {
  using namespace controller;  // NOLINT(google-build-using-namespace): the kinds of request
  static constexpr Wording kEviction{"Could not evict a pod", "Evicted a pod", "Would evict a pod"};
  static constexpr Wording kRemoval{"Could not remove a pod", "Removed a pod",
                                    "Would remove a pod"};
  static constexpr Wording kControl{"Could not write the control ConfigMap",
                                    "Wrote the control ConfigMap"};
  return std::visit<Wording>(
      Overloaded{
          [](const MarkUnknown&) {
            return Wording{"Could not mark a node", "Marked a node Unknown",
                           "Would mark a node Unknown"};
          },
          [](const EditNode&) {
            return Wording{"Could not update a node", "Updated a node", "Would update a node"};
          },
          [](const MarkPodNetwork& mark) {
            return Wording{"Could not write a node's PodNetworkDown condition", "",
                           mark.down ? "Would mark a node's pod network as down" : ""};
          },
          [](const ShieldLease& shield) {
            // Only the first shield of a silence is logged.
            return Wording{
                "Could not shield a node",
                shield.lease->shield_time ? "" : "Shielded a node from the built-in controller",
                "Would shield a node"};
          },
          [](const CallAgent& call) {
            return call.switches_off
                       ? Wording{"Could not switch a machine off", "Switched a machine off"}
                       : Wording{"Could not ask a fence agent for the status"};
          },
          [](const PublishFindings&) {
            return Wording{"Could not tell the other replicas what probes see"};
          },
          [](const MarkPod& mark) {
            if (mark.cause != MarkPod::Cause::kSilence)
              return Wording{"Could not withdraw a pod", "Withdrew a pod", "Would withdraw a pod"};
            return Wording{"Could not mark a pod", "Marked a pod unready",
                           "Would mark a pod unready"};
          },
          [](const RepairPod&) {
            return Wording{"Could not repair a pod", "Made a pod ready again",
                           "Would make a pod ready again"};
          },
          [](const TargetPod&) {
            return Wording{"Could not mark a pod for deletion", "", kEviction.in_dry_run};
          },
          [](const DeletePod& deletion) {
            return deletion.overrides_budget
                       ? Wording{kEviction.failed, "Deleted a pod against its disruption budget"}
                       : kEviction;
          },
          [](const FailPod&) { return Wording{"Could not fail a pod", "", kRemoval.in_dry_run}; },
          [](const RemovePod&) { return kRemoval; }, [](const EvictPod&) { return kEviction; },
          [](const CreateControl&) { return kControl; },
          [](const EditControl&) { return kControl; },
          [](const auto&) { return Wording{"A check with the API server failed"}; }},
      request);
}

}  // namespace

void ActionLog::Write(const controller::Action& action, const controller::Outcome& outcome,
                      Instant now) {
  using enum controller::Outcome::Result;
  const Wording wording = WordingOf(action.request);
  const bool failed = !outcome.done() && outcome.result != kDryRun;
  const std::string_view succeeded = outcome.done() ? wording.done : wording.in_dry_run;
  if (!failed && succeeded.empty()) return;
  log::Fields fields;
  if (const auto* work = std::get_if<controller::ForNode>(&action.purpose)) {
    if (work->task.pod != nullptr) fields.emplace_back("pod", kube::FullName(*work->task.pod));
    fields.emplace_back("node", work->node->name);
  }
  if (!failed) {
    fields.emplace_back("reason", action.reason);
    return log::Info(succeeded, fields);
  }
  fields.emplace_back("error", outcome.error);
  // Races are routine, and an outage has a line of its own.
  const bool routine = outcome.routine || outcome.result == kConflict || outcome.result == kGone ||
                       outcome.result == kNotSent ||
                       std::holds_alternative<controller::ForApiCheck>(action.purpose) ||
                       std::holds_alternative<controller::ForPermission>(action.purpose);
  log::Write(!routine && warnings_.TryTake(now) ? log::Level::kWarning : log::Level::kDebug,
             wording.failed, fields);
}

}  // namespace nlc::runtime
