// What befalls a Site, in rounds. A round has one incident, or several that overlap and often
// strike the same node. Each is mended in the end, and a calm follows.

#ifndef NLC_TEST_SIM_WORKLOADS_INCIDENTS_H_
#define NLC_TEST_SIM_WORKLOADS_INCIDENTS_H_

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "test/sim/cluster.h"
#include "test/sim/family.h"
#include "test/sim/workloads/circumstances.h"
#include "test/sim/workloads/site.h"

namespace nlc::sim {

class Incidents {
 public:
  Incidents(Cluster& cluster, Site& site, Circumstances& facts, Family family);

  void BeginRound();
  // One whose incidents come one at a time, while packets are lost, and call for no write at all.
  void BeginHarmlessRound();
  // Does what is due. Nothing happens but in here, so that a sample can follow each incident.
  void OnTime();
  bool round_is_over() const { return planned_.empty(); }

 private:
  // Each takes the node to strike, and how long until it is mended.
  using Incident = void (Incidents::*)(const std::string& node, Duration length);

  // In machine_incidents.cc: machines.
  void LosePower(const std::string& node, Duration length);
  void LosePowerWithProof(const std::string& node, Duration length);
  void LoseZone(const std::string& node, Duration length);
  void LoseMostMachines(const std::string& node, Duration length);
  void Reboot(const std::string& node, Duration length);
  void PauseMachine(const std::string& node, Duration length);
  void PauseAndDie(const std::string& node, Duration length);
  void RollBlips(const std::string& node, Duration length);
  void Hang(const std::string& node, Duration length);
  void ShutDown(const std::string& node, Duration length);
  void Vanish(const std::string& node, Duration length);
  void PauseAndVanish(const std::string& node, Duration length);
  void DeleteNode(const std::string& node, Duration length);
  void RestartKubelet(const std::string& node, Duration length);
  void CrashKubelet(const std::string& node, Duration length);
  void FreezeKubelet(const std::string& node, Duration length);
  void BreakPod(const std::string& node, Duration length);
  void BreakPodUnseen(const std::string& node, Duration length);
  void ReuseNodesAddress(const std::string& node, Duration length);
  void ReusePodsAddress(const std::string& node, Duration length);

  // In machine_incidents.cc: wires.
  void CutFromApi(const std::string& node, Duration length);
  void CutFromReplicas(const std::string& node, Duration length);
  void CutAnyTwo(const std::string& node, Duration length);
  void CutEveryKubelet(const std::string& node, Duration length);
  void Firewall(const std::string& node, Duration length);
  void Proxy(const std::string& node, Duration length);
  void LosePackets(const std::string& node, Duration length);

  // In pod_incidents.cc: workloads, and the network between pods.
  void BreakPodNetwork(const std::string& node, Duration length);
  void RestartNetworkPlugin(const std::string& node, Duration length);
  void BreakEveryPodNetwork(const std::string& node, Duration length);
  void Isolate(const std::string& node, Duration length);
  void TroubleWorkload(const std::string& node, Duration length);
  void HideWorkloadUnseen(const std::string& node, Duration length);

  // In bmc_incidents.cc: fence agents, and the failures that call for them.
  void Unplug(const std::string& node, Duration length);
  void UnplugSeveral(const std::string& node, Duration length);
  void UnplugDuringHandover(const std::string& node, Duration length);
  void PauseAfterCrash(const std::string& node, Duration length);
  void TroubleBmc(const std::string& node, Duration length);
  void FenceByHand(const std::string& node, Duration length);
  // In control_incidents.cc: replicas, and those who write to the API server.
  void ChangeLeader(const std::string& node, Duration length);
  void StopEveryReplica(const std::string& node, Duration length);
  void TroubleApi(const std::string& node, Duration length);
  void Stall(const std::string& node, Duration length);
  void Lie(const std::string& node, Duration length);
  void Prove(const std::string& node, Duration length);
  void RestartDuringVeto(const std::string& node, Duration length);
  void Pause(const std::string& node, Duration length);
  void PauseEvictions(const std::string& node, Duration length);
  void RefuseEvictions(const std::string& node, Duration length);
  void Evacuate(const std::string& node, Duration length);
  void FailAndEvacuate(const std::string& node, Duration length);
  void FailAgainUnseen(const std::string& node, Duration length);

  void Cut(const std::string& one, const std::string& other, Duration length);
  void FreezeMachine(const std::string& node, Freeze how, Duration length);
  void CloseGate(const Object& pod, Duration length);
  // Unless the Node has been deleted.
  void EditNode(const std::string& node, const std::function<void(Object&)>& edit);
  void Mend(const std::string& node);
  void AnnotateNodeOrCluster(const std::string& node, std::string_view key, Duration length);
  void ProvokeRaces();
  void AddFencingIncidents();
  void Later(Duration delay, std::function<void()> happen);
  void Say(std::string text) { cluster_.Say(std::move(text)); }

  Cluster& cluster_;
  Machines& machines_;
  Random& random_;
  Site& site_;
  Circumstances& facts_;
  std::vector<Incident> incidents_;                // those of this seed
  std::vector<Incident> complications_;            // the same
  std::map<std::string, int> pod_network_faults_;  // by node: how many overlap
  std::multimap<Instant, std::function<void()>> planned_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_WORKLOADS_INCIDENTS_H_
