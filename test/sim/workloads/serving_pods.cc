// How long a pod that serves is out of its Services.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"

namespace nlc::sim {

namespace {

class ServingPods final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    if (!EndsReadiness(change, Kind::kPod)) return;
    const Object& pod = *change.after;
    IsWithdrawn(pod) ? CheckItIsTheFirstTime(pod, request) : CheckItCouldNotBeKept(pod, request);
  }

  // A withdrawal that was wrong lasts until the next heartbeat. If the machine answers again by
  // then, it may have rebooted, and its kubelet gets another heartbeat to say so.
  void OnTime() override {
    for (const auto& [name, pod] : store_.All(Kind::kPod)) {
      if (!IsWithdrawn(*pod) || pod->deleted) continue;
      const Instant withdrawn = withdrawn_at_.at(pod->uid);
      const NodeFacts& facts = facts_.Of(pod->node);
      const Process* leader = facts_.leader();
      if (leader == nullptr || !facts_.OfPod(*pod).serving.EverSince(withdrawn) ||
          facts_.overall().shaken.AtAnyTimeSince(withdrawn))
        continue;
      const bool still_lost = leader->started() <= withdrawn - 5s &&
                              facts.paths.at(leader->name()).is_dark.EverSince(withdrawn - 5s) &&
                              facts_.IsOnlySuspect(pod->node, withdrawn - 5s);
      const Instant heard_by =
          After(std::max({withdrawn, facts.mute.until(), leader->started() + kSlack}), 10s);
      RequireBy(After(std::max(After(heard_by, still_lost ? 0s : 10s), facts_.LedSince()), 1500ms),
                "serving-pod-out", *pod, "ready again");
    }
  }

 private:
  static bool IsWithdrawn(const Object& pod) {
    return pod.FindCondition(kube::kReady)->reason == kube::kWithdrawalReason;
  }

  void CheckItIsTheFirstTime(const Object& pod, const Request& request) {
    const auto [entry, is_first] = withdrawn_at_.try_emplace(pod.uid, now());
    const Instant before = std::exchange(entry->second, now());
    const NodeFacts& facts = facts_.Of(pod.node);
    const bool same_fault = std::ranges::all_of(facts.paths, [&](const auto& path) {
      return path.second.port_is_silent.changed() < before &&
             path.second.is_dark.changed() < before;
    });
    if (!is_first && same_fault && !facts.off.AtAnyTimeSince(before) &&
        facts.lied_about < before - 1min && facts_.SenderOf(request).started() < before - 5s &&
        !facts_.overall().shaken.AtAnyTimeSince(before))
      Fail("withdrawn-again", pod, "was withdrawn twice for one fault of the path");
  }

  void CheckItCouldNotBeKept(const Object& pod, const Request& request) const {
    if (!settings_.probe_nodes || settings_.companion()) return;
    const Instant heard = HeardBy(NodeOf(pod), request);
    const NodeFacts& node = facts_.Of(pod.node);
    const PodFacts& facts = facts_.OfPod(pod);
    const bool checkable =
        pod.probe == ReadinessProbe::kTcp && !cluster_.machines().container(pod.name).isolated;
    if (checkable && !pod.deleted && facts.serving.EverSince(heard) &&
        !facts.shares_address.AtAnyTimeSince(heard) && !node.proven.AtAnyTimeSince(heard) &&
        facts_.WasInPlainView(pod.node, heard))
      Fail("serving-pod-marked", pod, "passed its readiness check, on a machine that answered");
  }

  std::map<std::string, Instant> withdrawn_at_;  // by uid
};

}  // namespace

std::unique_ptr<Checks> CheckServingPods(const Scene& scene) {
  return std::make_unique<ServingPods>(scene);
}

}  // namespace nlc::sim
