// The incidents that strike BMCs, and those after which a machine may be switched off.

#include <fmt/format.h>

#include <string>
#include <vector>

#include "kube/objects/names.h"
#include "test/sim/workloads/incidents.h"

namespace nlc::sim {

void Incidents::AddFencingIncidents() {
  using Self = Incidents;
  // Every proof in this family is our own.
  for (const Incident incident : {&Self::LosePowerWithProof, &Self::RestartDuringVeto})
    std::erase(incidents_, incident);
  std::erase(complications_, &Self::Prove);
  for (const Incident incident : {&Self::Unplug, &Self::UnplugSeveral, &Self::UnplugDuringHandover,
                                  &Self::PauseAfterCrash, &Self::LosePower, &Self::CutFromApi})
    incidents_.insert(incidents_.end(), 4, incident);
  complications_.insert(complications_.end(),
                        {&Self::TroubleBmc, &Self::TroubleBmc, &Self::TroubleBmc,
                         &Self::FenceByHand, &Self::PauseEvictions});
  // Somebody switches the machine on again.
  cluster_.bmcs().cut_power = [this](const std::string& node) {
    Later(0s, [this, node] { LosePower(node, random_.Between(20s, 150s)); });
  };
}

void Incidents::Unplug(const std::string& node, Duration length) {
  const auto set = [this, node](bool dropped) {
    Say(node + (dropped ? " is unplugged" : " is plugged in"));
    for (const std::string_view other : {kAnyParty, kApiParty}) {
      machines_.SetDropped(node, other, dropped);
      machines_.SetDropped(other, node, dropped);
    }
  };
  set(true);
  Later(length, [set] { set(false); });
}

void Incidents::UnplugSeveral(const std::string& node, Duration length) {
  Unplug(node, length);
  for (int i = random_.Between(1, 4); i > 0; --i) {
    const std::string other = random_.Pick(site_.nodes());
    Later(random_.Between(0s, 5s), [this, other, length] { Unplug(other, length); });
  }
}

// The leader changes at about the time of its call.
void Incidents::UnplugDuringHandover(const std::string& node, Duration length) {
  UnplugSeveral(node, length + 40s);
  const Duration delay = random_.Between(12s, 17s);
  if (random_.Percent(40)) {
    Later(delay - 5s,
          [this] { cluster_.Inject({.fault = Fault::kWatchesLag, .length = 15s, .amount = 8s}); });
  }
  Later(delay, [this, node] { ChangeLeader(node, 10s); });
}

// The node is long past its grace period when its machine stands still for a moment.
void Incidents::PauseAfterCrash(const std::string& node, Duration length) {
  random_.Percent(50) ? CrashKubelet(node, length + 90s) : CutFromApi(node, length + 90s);
  Later(random_.Between(45s, 80s),
        [this, node] { FreezeMachine(node, Freeze::kPaused, random_.Between(4s, 9s)); });
}

void Incidents::TroubleBmc(const std::string& node, Duration length) {
  const auto [words, bmc] = random_.OneOf<std::pair<const char*, Bmc>>(
      {{"is silent", {.silent = true}},
       {"refuses to switch off", {.refuses = true}},
       {"loses its answers", {.loses_answers = true}},
       {"is slow", {.delay = 8s}},
       {"is very slow", {.delay = 30s}},
       {"is that of a spare that is off", {.miswired = true}},
       {"is that of a spare that is on", {.miswired = true, .spare_is_on = true}}});
  Say(fmt::format("the BMC of {} {}", node, words));
  cluster_.bmcs().of[node] = bmc;
  Later(length, [this, node] {
    Say(fmt::format("the BMC of {} works", node));
    cluster_.bmcs().of[node] = {};
  });
}

// Rightly or not. Nobody but the leader takes the taint off.
void Incidents::FenceByHand(const std::string& node, Duration /*length*/) {
  EditNode(node, [](Object& edited) {
    if (!HasOwnProof(edited))
      edited.taints.push_back({std::string(kube::kPoweredOffTaint), "", "NoSchedule"});
  });
  Later(20s, [] {});
}

}  // namespace nlc::sim
