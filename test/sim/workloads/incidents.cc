#include "test/sim/workloads/incidents.h"

#include <utility>

namespace nlc::sim {

Incidents::Incidents(Cluster& cluster, Site& site, Circumstances& facts, Family family)
    : cluster_(cluster),
      machines_(cluster.machines()),
      random_(cluster.world().random()),
      site_(site),
      facts_(facts) {
  using Self = Incidents;
  incidents_ = {
      &Self::LosePower,     &Self::LosePower,  &Self::LoseZone,        &Self::CrashKubelet,
      &Self::FreezeKubelet, &Self::CutFromApi, &Self::CutEveryKubelet, &Self::LosePowerWithProof,
      &Self::PauseMachine,  &Self::Hang};
  if (cluster.flags().controller.probe_nodes) {
    incidents_.insert(
        incidents_.end(),
        {&Self::PauseAndDie, &Self::RollBlips, &Self::RestartDuringVeto, &Self::LoseMostMachines,
         &Self::ReuseNodesAddress, &Self::ReusePodsAddress, &Self::Hang, &Self::PauseAndVanish});
    for (const Incident incident :
         {&Self::CutFromReplicas, &Self::Reboot, &Self::PauseMachine, &Self::BreakPodUnseen,
          &Self::LoseZone, &Self::ShutDown, &Self::Vanish, &Self::HideWorkloadUnseen})
      incidents_.insert(incidents_.end(), 2, incident);
    incidents_.insert(incidents_.end(), 5, &Self::BreakPodNetwork);
    for (const Incident incident :
         {&Self::RestartKubelet, &Self::RestartNetworkPlugin, &Self::BreakEveryPodNetwork,
          &Self::Isolate, &Self::TroubleWorkload, &Self::Stall, &Self::DeleteNode}) {
      if (random_.Percent(25)) complications_.push_back(incident);
    }
    for (const Incident incident :
         {&Self::CutAnyTwo, &Self::CutAnyTwo, &Self::Firewall, &Self::Lie, &Self::Proxy}) {
      if (random_.Percent(50)) complications_.push_back(incident);
    }
  }
  complications_.push_back(&Self::ChangeLeader);
  for (const Incident incident :
       {&Self::BreakPod, &Self::Prove, &Self::Pause, &Self::StopEveryReplica, &Self::TroubleApi}) {
    if (random_.Percent(40)) complications_.push_back(incident);
  }
  if (family == Family::kCompanion) complications_.push_back(&Self::Pause);
  if (family == Family::kFailover) {
    incidents_.insert(incidents_.end(), 8, &Self::LosePowerWithProof);
    incidents_.insert(incidents_.end(), 5, &Self::FailAndEvacuate);
    incidents_.insert(incidents_.end(), 3, &Self::FailAgainUnseen);
    complications_.insert(complications_.end(), {&Self::PauseEvictions, &Self::RefuseEvictions,
                                                 &Self::Evacuate, &Self::Prove});
  }
  if (family == Family::kFencing) AddFencingIncidents();
  if (random_.Percent(25)) ProvokeRaces();
}

void Incidents::BeginRound() {
  const std::string victim = random_.Pick(site_.nodes());
  const auto plan = [&](Incident incident, Duration delay) {
    const std::string node = random_.Percent(70) ? victim : random_.Pick(site_.nodes());
    const Duration length =
        random_.Percent(25) ? random_.Between(2s, 30s) : random_.Between(30s, 160s);
    Later(delay, [this, incident, node, length] { (this->*incident)(node, length); });
  };
  plan(random_.Pick(incidents_), random_.Between(5s, 15s));
  for (int i = random_.OneOf({0, 1, 1, 2, 3, 5}); i > 0; --i) {
    const Incident incident = random_.Pick(random_.Percent(30) ? incidents_ : complications_);
    plan(incident, random_.Between(0s, random_.Percent(60) ? 20s : 100s));
  }
}

void Incidents::BeginHarmlessRound() {
  using Self = Incidents;
  static constexpr Duration kApart = 30s;
  constexpr int kIncidents = 3;
  if (random_.Percent(60)) LosePackets("", kIncidents * kApart);
  for (int i = 0; i < kIncidents; ++i) {
    const auto incident =
        random_.OneOf<Incident>({&Self::RestartNetworkPlugin, &Self::BreakEveryPodNetwork,
                                 &Self::Isolate, &Self::TroubleWorkload, &Self::Stall});
    const std::string node = random_.Pick(site_.nodes());
    Later(i * kApart, [this, incident, node] { (this->*incident)(node, kApart - 5s); });
    // A network plugin has restarted by then.
    Later(i * kApart + random_.Between(12s, 25s), [this, node] { RestartKubelet(node, 0s); });
  }
}

void Incidents::EditNode(const std::string& node, const std::function<void(Object&)>& edit) {
  cluster_.store().Edit(Kind::kNode, node, {kByOperator}, edit);
}

void Incidents::OnTime() {
  while (!planned_.empty() && planned_.begin()->first <= cluster_.world().now())
    planned_.extract(planned_.begin()).mapped()();
}

void Incidents::Later(Duration delay, std::function<void()> happen) {
  planned_.emplace(cluster_.world().now() + delay, std::move(happen));
}

}  // namespace nlc::sim
