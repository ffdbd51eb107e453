// How long a pod that serves is out of its Services.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"

namespace nlc::sim {

namespace {

class ServingPods final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    if (request.kind != Kind::kPod || change.after == nullptr) return;
    const Object& pod = *change.after;
    if (IsReady(*change.before) != IsReady(pod)) CheckItDoesNotFlap(pod);
    if (IsWithdrawn(*change.before) && IsReady(pod)) {
      returned_by_[pod.uid] = request.replica;
      CheckReturn(pod, request);
    }
    if (!EndsReadiness(change, Kind::kPod)) return;
    IsWithdrawn(pod) ? CheckItIsTheFirstTime(pod, request) : CheckItCouldNotBeKept(pod, request);
  }

  void OnTime() override {
    for (const auto& [name, pod] : store_.All(Kind::kPod)) {
      if (!HasOurMark(*pod) || pod->deleted || pod->phase == "Failed" ||
          !facts_.OfPod(*pod).serving.on() || facts_.Of(pod->node).deleted.on())
        continue;
      const Process* leader = facts_.leader();
      RequireBy(RepairDue(*pod, leader), "mark-stays", *pod, "rid of our mark");
      if (IsWithdrawn(*pod))
        RequireBy(ReturnDue(*pod, leader), "serving-pod-out", *pod, "ready again");
    }
  }

 private:
  // Its kubelet has two grace periods to notice, and must then be heard once more.
  Instant RepairDue(const Object& pod, const Process* leader) const {
    const Object& node = NodeOf(pod);
    if (leader == nullptr || !IsReady(node)) return kNever;
    const Instant since =
        std::max({truth_.ReadinessSince(node), truth_.StoredAt(pod),
                  facts_.Of(node.name).suspect.until(), facts_.LedSince(), leader->started()});
    return After(since, 2 * facts_.PoolOf(node).grace_period + 10s + kSlack);
  }

  // Two seconds after the leader could first tell that the pod runs. kNever if it cannot tell.
  Instant ReturnDue(const Object& pod, const Process* leader) const {
    const Instant withdrawn = withdrawn_at_.at(pod.uid);
    const NodeFacts& node = facts_.Of(pod.node);
    if (leader == nullptr || facts_.overall().api_trouble.AtAnyTimeSince(withdrawn) ||
        facts_.overall().proxied.AtAnyTimeSince(withdrawn - 1min) ||
        node.shares_address.AtAnyTimeSince(withdrawn) ||
        facts_.OfPod(pod).shares_address.AtAnyTimeSince(withdrawn))
      return kNever;
    // Where upstream may have it out too, a pod is only kept: not beside it, not with a proof, and
    // not on a machine that the leader has never reached.
    const bool past_grace = node.past_grace.AtAnyTimeSince(withdrawn);
    const bool never_reached =
        node.paths.at(leader->name()).port_is_silent.EverSince(leader->started());
    // Checks are not spent on a node that has shown the leader no sign of life at all.
    const Instant first_sight = std::max(leader->started(), truth_.CreatedAt(NodeOf(pod)));
    if (node.paths.at(leader->name()).port_is_silent.EverSince(first_sight) &&
        truth_.LastHeard(NodeOf(pod), now()) <= first_sight)
      return kNever;
    if (node.proven.AtAnyTimeSince(withdrawn) || (past_grace && never_reached) ||
        (settings_.companion() && (past_grace || IsUnknown(NodeOf(pod)))))
      return kNever;
    const Stretch& passes = facts_.OfPod(pod).paths.at(leader->name()).passes;
    // Checks that cover only some of its containers can undo what they caused.
    const bool check_suffices = CanBeChecked(pod) || (IsWithdrawnForItsCheck(pod) && !past_grace);
    Instant shown =
        check_suffices && passes.on() ? std::max(passes.began(), node.deleted.until()) : kNever;
    if (!IsWithdrawnForItsCheck(pod) && !node.deleted.AtAnyTimeSince(withdrawn - 10s)) {
      shown = std::min({shown, past_grace ? kNever : OldConnectionAnswers(pod, *leader),
                        HeartbeatRefutesTheLoss(pod, *leader)});
    }
    return After(std::max({shown, withdrawn, facts_.OfPod(pod).serving.began(), facts_.LedSince(),
                           leader->started() + kSlack}),
                 2s + kNewsTakes);
  }

  // The leader had a connection to the kubelet before the loss, and neither end has closed it.
  Instant OldConnectionAnswers(const Object& pod, const Process& leader) const {
    const NodeFacts& node = facts_.Of(pod.node);
    const Stretch& silent = node.paths.at(leader.name()).port_is_silent;
    const Instant before = silent.began() - 10s;
    // A machine that has never answered is tried once a minute.
    const Duration found_within =
        silent.previous_start() <= leader.started() + kSampleInterval ? 1min : 0s;
    const bool stands = silent.began() <= withdrawn_at_.at(pod.uid) &&
                        silent.AtAnyTimeSince(withdrawn_at_.at(pod.uid)) &&
                        leader.started() < before && node.listening.EverSince(before) &&
                        silent.previous_end() < before - found_within && node.lied_about < before;
    // A connection speaks for all of a node's withdrawn pods or for none, and one may be of an
    // earlier loss.
    const auto is_of_earlier_loss = [&](const ObjectRef& other) {
      return IsWithdrawn(*other) && withdrawn_at_.at(other->uid) < before;
    };
    return stands && std::ranges::none_of(store_.PodsOn(pod.node), is_of_earlier_loss)
               ? silent.until()
               : kNever;
  }

  // A try takes a second, and the one that was under way at the heartbeat does not count. Nor does
  // a heartbeat in the first second of a loss, which may have been on its way.
  Instant HeartbeatRefutesTheLoss(const Object& pod, const Process& leader) const {
    const Instant withdrawn = withdrawn_at_.at(pod.uid);
    const Instant heard = truth_.FirstHeard(pod.node, withdrawn + 1s);
    const Path& path = facts_.Of(pod.node).paths.at(leader.name());
    // A leader that has never reached the machine cannot tell its path from a reboot.
    const bool still_lost =
        leader.started() <= std::min(withdrawn - 5s, path.port_is_silent.began() - 1s) &&
        path.is_dark.EverSince(withdrawn - 2s) &&
        !facts_.Of(pod.node).off.AtAnyTimeSince(withdrawn - 5s);
    return still_lost ? After(heard, 1s) : kNever;
  }

  // A machine that has rebooted is heard, and answers, before its containers run.
  void CheckReturn(const Object& pod, const Request& request) const {
    const NodeFacts& node = facts_.Of(pod.node);
    if (!node.off.AtAnyTimeSince(withdrawn_at_.at(pod.uid))) return;
    const Instant went = node.off.began();
    // A path that is cut looks as if it alone were at fault, and a proxy passes every check.
    const Stretch& dark = node.paths.at(facts_.SenderOf(request).name()).is_dark;
    const bool is_cut =
        dark.EverSince(went - 1s) || (!node.off.on() && dark.AtAnyTimeSince(node.off.until() + 1s));
    // So does a machine that went again after a heartbeat, if trouble delayed that heartbeat.
    const Instant heard = truth_.LastHeard(NodeOf(pod), now());
    const bool was_heard_late = heard > withdrawn_at_.at(pod.uid) && truth_.LastTrouble() > went;
    if (coverage_.Excuses("false-return", is_cut || (node.off.on() && was_heard_late) ||
                                              facts_.overall().proxied.AtAnyTimeSince(went)))
      return;
    const Instant since = std::min(went + 1ns, facts_.KnownBy(request) - kSlack);
    Require("false-return", facts_.OfPod(pod).serving.AtAnyTimeSince(since), pod,
            "was made ready, but had not run since its machine lost power");
  }

  // No fault here comes and goes so fast.
  void CheckItDoesNotFlap(const Object& pod) {
    std::vector<Instant>& turns = turned_at_[pod.uid];
    turns.push_back(now());
    Require("flapping", turns.size() < 5 || turns[turns.size() - 5] < now() - 10s, pod,
            "was taken out of its Services or put back five times in 10s");
  }

  void CheckItIsTheFirstTime(const Object& pod, const Request& request) {
    const auto [entry, is_first] = withdrawn_at_.try_emplace(pod.uid, now());
    const Instant before = std::exchange(entry->second, now());
    const NodeFacts& facts = facts_.Of(pod.node);
    const bool for_check = IsWithdrawnForItsCheck(pod);
    const bool same_cause = std::exchange(was_for_check_[pod.uid], for_check) == for_check;
    const bool same_fault =
        same_cause && std::ranges::all_of(facts.paths, [&](const auto& path) {
          const Stretch& passes = facts_.OfPod(pod).paths.at(path.first).passes;
          return (!for_check || std::max(passes.changed(), facts.mute.changed()) < before) &&
                 facts.deleted.changed() < before &&
                 path.second.port_is_silent.changed() < before &&
                 path.second.is_dark.changed() < before;
        });
    // A leader whose own path is sound returns the pods, and the next leader's may not be.
    const bool other_leader =
        returned_by_.contains(pod.uid) && returned_by_[pod.uid] != request.replica;
    if (is_first || coverage_.Excuses("withdrawn-again",
                                      other_leader || facts.lied_about >= before - 1min ||
                                          facts_.SenderOf(request).started() >= before - 5s ||
                                          facts_.overall().api_trouble.AtAnyTimeSince(before)))
      return;
    Require("withdrawn-again", !same_fault || facts.gone.AtAnyTimeSince(before), pod,
            "was withdrawn twice for one fault of the path");
  }

  void CheckItCouldNotBeKept(const Object& pod, const Request& request) const {
    if (!settings_.probe_nodes || settings_.companion() ||
        coverage_.Excuses("serving-pod-marked", !CouldBeKept(pod, request)))
      return;
    Require("serving-pod-marked", !HasServed(pod, request), pod,
            "passed its readiness check, on a machine that answered");
  }

  std::map<std::string, Instant> withdrawn_at_;            // by uid
  std::map<std::string, std::vector<Instant>> turned_at_;  // the same
  std::map<std::string, bool> was_for_check_;              // the same
  std::map<std::string, std::string> returned_by_;         // the same
};

}  // namespace

std::unique_ptr<Checks> CheckServingPods(const Scene& scene) {
  return std::make_unique<ServingPods>(scene);
}

}  // namespace nlc::sim
