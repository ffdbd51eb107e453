// Beside the built-in controller: go earlier or hold it back, and never fight it.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"

namespace nlc::sim {

namespace {

// Those of the built-in controller.
std::vector<Taint> FailureTaintsOf(const Object& node) {
  std::vector<Taint> taints = node.taints;
  std::erase_if(taints, [](const Taint& taint) {
    return taint.key != kube::kUnreachableTaint && taint.key != kube::kNotReadyTaint;
  });
  return taints;
}

class Companion final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    const Object& object = change.subject();
    if (object.kind == Kind::kLease) CheckShield(facts_.NodeNamed(object.name), request);
    if (object.kind != Kind::kNode) return;
    Require("fight", FailureTaintsOf(*change.before) == FailureTaintsOf(object), object,
            "had a taint of the built-in controller changed by us");
    if (!EndsReadiness(change, Kind::kNode)) return;
    for (const ObjectRef& pod : store_.PodsOn(object.name)) {
      Require("unmarked-pod", !IsReady(*pod) || truth_.StoredAt(*pod) >= facts_.KnownBy(request),
              *pod, "was ready at our verdict, so a crash would leave it so");
    }
  }

  void OnBuiltInsWrite(const Change& change) override {
    if (!EndsReadiness(change, Kind::kNode)) return;
    const Object& node = *change.before;
    // It goes by names, so the making of a namesake is no heartbeat to it.
    const Instant heard = std::max(truth_.LastHeartbeat(Kind::kLease, node.name, now()),
                                   truth_.LastHeartbeat(Kind::kNode, node.name, now()));
    Require("hidden-heartbeat", now() >= heard + settings_.built_in_grace_period, node,
            "was heard in time, but not by the built-in controller");
    // A shield needs a Lease, which a kubelet that has only just registered has not made yet.
    if (coverage_.Excuses("broken-shield", store_.Find(Kind::kLease, node.name) == nullptr ||
                                               neglected_.AtAnyTimeSince(
                                                   now() - settings_.built_in_grace_period - 10s)))
      return;
    Require("broken-shield",
            !facts_.Of(node.name).evictions_paused.EverSince(now() - kLongestHandover - 5s), node,
            "was judged by the built-in controller in a pause");
    Require("broken-shield", now() >= heard + facts_.PoolOf(node).grace_period, node,
            "was judged by the built-in controller within its grace period");
    Require("broken-shield", !IsPlainlyHeld(node), node,
            "was judged by the built-in controller in a hold");
  }

  void OnTime() override {
    NoteNeglect();
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      const Instant heard = truth_.LastHeard(*node, now());
      if (!IsUnknown(*node) && facts_.overall().leaderless.on()) {
        // Two sweeps, and one more for the fresh start that it gives when a zone comes back.
        const Instant left = std::max(
            {heard, facts_.overall().leaderless.began(), truth_.LastTrouble(), LastShield(name)});
        RequireBy(left + settings_.built_in_grace_period + 16s, "fail-open", *node, "Unknown");
      }
      CheckShieldsTaint(*node, heard);
    }
    for (const auto& process : cluster_.processes()) {
      if (process->board().Cluster()->stats.rival_writes > 0)
        throw Violation("fight", process->identity() + " took the built-in controller for a rival");
    }
  }

 private:
  // After a SIGKILL, with a standby.
  static constexpr Duration kLongestHandover = 19s;

  // One change of leader is no excuse for a broken shield.
  void NoteNeglect() {
    const Stretch& leaderless = facts_.overall().leaderless;
    const bool again = leaderless.on() && leaderless.began() < After(last_handover_, 1min);
    if (!leaderless.on()) last_handover_ = leaderless.until();
    neglected_.Set(again || leaderless.EverSince(now() - kLongestHandover) ||
                       facts_.overall().api_trouble.on(),
                   now());
  }

  // Every kubelet fell silent together, under this leader's eyes, and nothing else speaks against
  // this node.
  bool IsPlainlyHeld(const Object& node) const {
    const NodeFacts& facts = facts_.Of(node.name);
    const Instant heard = truth_.LastHeard(node, now());
    const Process* leader = facts_.leader();
    const bool has_evidence = facts.proven.AtAnyTimeSince(heard) ||
                              (settings_.probe_nodes && (facts.gone.AtAnyTimeSince(heard) ||
                                                         facts.obscure.AtAnyTimeSince(heard)));
    return !has_evidence && leader != nullptr && leader->started() < heard - 10s &&
           store_.All(Kind::kNode).size() >= 5 &&
           std::ranges::all_of(
               store_.All(Kind::kNode),
               [&](const auto& entry) {
                 return !IsUnknown(*entry.second) == (entry.first != node.name) &&
                        std::chrono::abs(truth_.LastHeard(*entry.second, now()) - heard) <= 10s;
               });
  }

  void CheckShield(const Object& node, const Request& request) {
    shielded_at_[node.name] = now();
    const Instant known = facts_.KnownBy(request);
    // A process that has just started goes by the Lease's stamp, and cannot yet rule a hold out.
    if (coverage_.Excuses("needless-shield",
                          facts_.overall().api_trouble.on() ||
                              request.began < facts_.SenderOf(request).started() + 25s))
      return;
    Require("needless-shield", request.began >= HeardBy(node, request) + 12s, node,
            "had not missed a heartbeat");
    // After several silences its pace seems slow, so a hold is in question until the others have
    // been heard once more.
    const Instant heard = HeardBy(node, request);
    if (coverage_.Excuses("needless-shield",
                          truth_.Intervals(node, heard).second > 30s &&
                              request.began < heard + settings_.grace_period + 10s))
      return;
    // A process that finds a hold at its start needs a grace period of its own to see it end.
    const Instant started = facts_.SenderOf(request).started();
    const Instant held_by = request.began < started + settings_.grace_period + 5s ? started : known;
    const bool has_longer_grace =
        facts_.PoolOf(node).grace_period > settings_.built_in_grace_period &&
        known < facts_.GraceEnds(node);
    Require("needless-shield",
            has_longer_grace || facts_.Of(node.name).evictions_paused.AtAnyTimeSince(known) ||
                facts_.overall().held.AtAnyTimeSince(held_by),
            node, "was not paused or held, and its grace period was over");
  }

  // A shielded node takes no new pods, and one that is heard again does.
  void CheckShieldsTaint(const Object& node, Instant heard) const {
    const Instant shielded = LastShield(node.name);
    const bool tainted = node.HasTaint(kube::kShieldedTaint, kube::kNoSchedule);
    const Stretch& mute = facts_.Of(node.name).mute;
    if (tainted && (!mute.on() || IsUnknown(node))) {
      const Instant ended =
          mute.on() ? truth_.ReadinessSince(node) : std::max(mute.until(), After(shielded, 10s));
      RequireBy(After(std::max(ended, facts_.LedSince()), 2s), "shield-taint", node,
                "rid of the shield's taint");
    } else if (!tainted && heard < shielded && !IsUnknown(node) &&
               facts_.Of(node.name).evictions_paused.EverSince(shielded)) {
      RequireBy(After(std::max(shielded, facts_.LedSince()), 2s), "shield-taint", node,
                "closed to new pods");
    }
  }

  Instant LastShield(const std::string& node) const {
    const auto entry = shielded_at_.find(node);
    return entry != shielded_at_.end() ? entry->second : kLongAgo;
  }

  Stretch neglected_;
  Instant last_handover_ = kLongAgo;
  std::map<std::string, Instant> shielded_at_;  // by node
};

}  // namespace

std::unique_ptr<Checks> CheckCompanion(const Scene& scene) {
  return std::make_unique<Companion>(scene);
}

}  // namespace nlc::sim
