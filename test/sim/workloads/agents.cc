// What fence agents are asked to do, and what is made of their answers.

#include <algorithm>
#include <map>
#include <memory>
#include <string>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"

namespace nlc::sim {
namespace {

class AgentChecks final : public Checks {
 public:
  explicit AgentChecks(const Scene& scene) : Checks(scene) {
    cluster_.bmcs().on_off_call = [this](const std::string& replica, const std::string& node) {
      CheckPowerOff(facts_.NodeNamed(node), {.replica = replica, .began = now()});
    };
  }

  void OnOurWrite(const Change& change, const Request& request) override {
    if (request.kind != Kind::kNode) return;
    const Object& node = *change.before;
    if (!ClaimOn(*change.after).empty() && ClaimOn(*change.after) != ClaimOn(node))
      claimed_by_[node.name] = request.replica;
    if (HasOwnProof(node) || !HasOwnProof(*change.after)) return;
    Require("faulty-agent-used", !HasFault(node), node, "got a proof from a faulty agent");
    if (coverage_.Excuses("false-proof",
                          bmcs_[node.name].miswired.AtAnyTimeSince(HeardBy(node, request))))
      return;
    Require("false-proof", facts_.Of(node.name).off.AtAnyTimeSince(HeardBy(node, request)), node,
            "has had power since its last heartbeat");
  }

  void OnTime() override {
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      const Bmc& bmc = cluster_.bmcs().of[name];
      BmcFacts& bmc_facts = bmcs_[name];
      bmc_facts.miswired.Set(bmc.miswired, now());
      bmc_facts.troubled.Set(!bmc.works() || bmc.delay > 1s || HasFault(*node), now());
      if (facts_.PoolOf(*node).fencing.agent.empty()) continue;
      // The first incident comes later.
      if (bmc.miswired && now() > kStart + 65s && now() < kStart + 70s)
        Require("unnoticed-fault", HasFault(*node), *node, "has another machine's BMC, unnoticed");
      if (facts_.Of(name).mute.on() && !facts_.Of(name).proven.on()) CheckPromptness(*node);
    }
  }

 private:
  struct BmcFacts {
    Stretch miswired;
    Stretch troubled;
  };

  static bool HasFault(const Object& node) {
    return node.annotations.contains(kube::kAgentFaultAnnotation);
  }

  // A StatefulSet waits for its pod to go, and any other owner for the pod's volume.
  static bool IsStuck(const ObjectRef& pod) {
    const bool has_claim = pod->volume >= Volume::kClaim;
    return !pod->workload.empty() && pod->owner_kind != "DaemonSet" &&
           (pod->owner_kind == "StatefulSet" || has_claim);
  }

  void CheckPowerOff(const Object& node, const Request& call) {
    const NodeFacts& facts = facts_.Of(node.name);
    const Process& caller = facts_.SenderOf(call);
    const model::Pool pool = facts_.PoolOf(node);
    Require("unclaimed-power-off", std::exchange(claimed_by_[node.name], "") == call.replica, node,
            "was switched off without a claim of that replica's");
    Require("unwanted-power-off", pool.fencing.powers_off(), node, "is in a pool that only checks");
    Require("protected-machine-off",
            !node.labels.contains(kube::kControlPlaneLabel) && caller.place().node != node.name,
            node, "is of the control plane, or the caller's own");
    Require("faulty-agent-used", !HasFault(node), node, "was switched off by a faulty agent");
    if (!coverage_.Excuses("needless-power-off", facts_.overall().api_trouble.on())) {
      Require("needless-power-off", std::ranges::any_of(store_.PodsOn(node.name), IsStuck), node,
              "has no pod that needs a fence");
    }
    if (now() < HeardBy(node, call) + pool.grace_period) {
      const Path& path = facts.paths.at(caller.name());
      Require("early-power-off",
              pool.fencing.urgent && path.port_is_silent.AtAnyTimeSince(now() - 3s) &&
                  LostFor(node, caller) >= 11s,
              node, "was within its grace period, and had not been lost for long");
    }
    CheckPodsOf(node, caller);
    CheckPoolLimit(node, pool);
    switched_off_at_[node.name] = now();
  }

  // A machine that is back for a moment can go unnoticed.
  Duration LostFor(const Object& node, const Process& caller) const {
    const Stretch& silent = facts_.Of(node.name).paths.at(caller.name()).port_is_silent;
    return silent.previous_end() > silent.began() - 10s ? Duration::max() : now() - silent.began();
  }

  // A pause of up to ten seconds is no reason, so a pod that passed until then still counts.
  void CheckPodsOf(const Object& node, const Process& caller) const {
    if (coverage_.Excuses("serving-machine-off",
                          !settings_.probe_nodes || facts_.overall().api_trouble.on() ||
                              facts_.Of(node.name).obscure.AtAnyTimeSince(now() - 1min)))
      return;
    for (const ObjectRef& pod : store_.PodsOn(node.name)) {
      const PodFacts& facts = facts_.OfPod(*pod);
      const Stretch& passes = facts.paths.at(caller.name()).passes;
      const bool serves = CanBeChecked(*pod) && passes.AtAnyTimeSince(now() - 10s) &&
                          passes.began() < std::min(passes.until(), now()) - 5s &&
                          !facts.shares_address.AtAnyTimeSince(now() - 5min);
      Require("serving-machine-off", !serves, *pod,
              "passed its check, on a machine that was switched off");
    }
  }

  void CheckPoolLimit(const Object& node, const model::Pool& pool) {
    int nodes = 0;
    int off = 0;
    for (const auto& [name, other] : store_.All(Kind::kNode)) {
      if (facts_.PoolOf(*other).name != pool.name) continue;
      ++nodes;
      if (name == node.name || !switched_off_at_.contains(name)) continue;
      // A Node that is made again has lost its claim.
      if (facts_.Of(name).deleted.AtAnyTimeSince(switched_off_at_[name])) continue;
      Require("two-at-a-time", cluster_.bmcs().off_calls_under_way[name] == 0, node,
              "was switched off while " + name + " was being");
      const Stretch& dark = facts_.Of(name).off;
      off += dark.on() && dark.began() >= switched_off_at_[name] &&
                     dark.began() < switched_off_at_[name] + 16s
                 ? 1
                 : 0;
    }
    Require("too-many-off", off < std::max(1, nodes / 10), node,
            "was switched off, with a tenth of its pool off already");
  }

  void CheckPromptness(const Object& node) {
    const NodeFacts& facts = facts_.Of(node.name);
    const Instant heard = truth_.LastHeard(node, now());
    const Process* leader = facts_.leader();
    if (leader == nullptr || leader->started() > heard - 30s || !IsLoneFailure(node) ||
        bmcs_[node.name].troubled.AtAnyTimeSince(heard - 1min) ||
        facts.proven.AtAnyTimeSince(heard - 1min) || std::ranges::any_of(node.taints, IsOurFence))
      return;
    if (facts.off.on() && facts_.WasInPlainView(node.name, heard)) {
      // The backoff between questions is no longer than the silence so far.
      const Duration running = std::max<Duration>(facts.off.began() - heard - 12s, 0s);
      RequireBy(
          After(std::max({heard + 12500ms, facts.off.began() + 3s + running, facts_.LedSince()}),
                kSlack),
          "late-proof", node, "proved off");
    } else if (IsPlainCaseForPowerOff(node, heard)) {
      const Instant dark = facts.paths.at(leader->name()).is_dark.began();
      RequireBy(After(std::max({heard + facts_.PoolOf(node).grace_period, dark + 15s,
                                facts_.FreeToEvictSince(node)}),
                      20s + kSlack),
                "late-power-off", node, "switched off");
    }
  }

  bool IsPlainCaseForPowerOff(const Object& node, Instant heard) const {
    const NodeFacts& facts = facts_.Of(node.name);
    const auto is_dark = [&](const auto& path) {
      return path.second.is_dark.EverSince(heard + 10s);
    };
    const auto is_claimed = [](const auto& other) { return !ClaimOn(*other.second).empty(); };
    const auto is_here = [&](const auto& process) { return process->place().node == node.name; };
    const auto must_go = [](const ObjectRef& pod) {
      return IsStuck(pod) && pod->tolerations.size() != 1;  // one is for every taint, for ever
    };
    return facts_.PoolOf(node).fencing.powers_off() && !facts.off.AtAnyTimeSince(heard) &&
           !node.labels.contains(kube::kControlPlaneLabel) &&
           std::ranges::all_of(facts.paths, is_dark) &&
           std::ranges::none_of(cluster_.processes(), is_here) &&
           !facts_.overall().proxied.AtAnyTimeSince(heard - 2min) && facts.lied_about < heard &&
           std::ranges::none_of(store_.All(Kind::kNode), is_claimed) &&
           std::ranges::none_of(
               switched_off_at_, [&](const auto& it) { return it.second > heard - 5min; }) &&
           std::ranges::any_of(store_.PodsOn(node.name), must_go);
  }

  // By node.
  std::map<std::string, BmcFacts> bmcs_;
  std::map<std::string, std::string> claimed_by_;  // until that replica's call
  std::map<std::string, Instant> switched_off_at_;
};

}  // namespace

std::unique_ptr<Checks> CheckAgents(const Scene& scene) {
  return std::make_unique<AgentChecks>(scene);
}

}  // namespace nlc::sim
