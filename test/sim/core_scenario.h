// Builds a random cluster and does random things to it. Each seed uses only some kinds of incident
// and of fault, since all of them at once would mostly hide one another.

#ifndef NLC_TEST_SIM_CORE_SCENARIO_H_
#define NLC_TEST_SIM_CORE_SCENARIO_H_

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/policy.h"
#include "test/sim/cluster.h"
#include "test/sim/coverage.h"
#include "test/sim/truth.h"

namespace nlc::sim {

class CoreScenario {
 public:
  static constexpr int kMostNodes = 18;

  CoreScenario(Cluster& cluster, Truth& truth, Coverage& coverage);

  // Starts the cluster, and plans incidents. Returns how long those go on.
  Duration Begin();
  // Ends every fault and pause. Nodes that are dead stay dead.
  void End();

  // The last good one, if any.
  const model::Policy* policy() const { return policy_ ? &*policy_ : nullptr; }

 private:
  using Incident = void (CoreScenario::*)();

  void StopKubelet();
  void StopManyKubelets();
  void ReportCondition();
  void ReplaceNode();
  void Relabel();
  void ToggleForeignTaint();
  void PowerOffNode();
  void OutliveProof();
  void RestartInAHold();
  void BreakWebhook();
  void ReplacePod();
  void ChangeTolerations();
  void Pause();
  void ReleaseHold();
  void ChangePolicy();

  // In core_replica_faults.cc.
  void InjectFault();
  void StarveReplica();
  void RestartReplica();
  void RestartAllReplicas();
  void Usurp();
  void StepClock();
  void CutPower();
  void ProvokeRaces();
  void ProvokeRace(const Request& request);
  void PauseSender(const Request& request);

  // In core_long_faults.cc.
  Duration BeginLongFault();
  void RepeatShortOutages(Duration period);
  void RefuseEvictions(const std::string& victim);
  void HangMostPods(const std::string& victim);
  void CutOffEveryKubelet();

  void AddNode(const std::string& name);
  void StopFor(const std::string& node, Duration time);
  void StartReplicas();
  void StartReplica(const std::string& name);
  void SetGoodPolicy();
  std::vector<Toleration> RandomTolerations();
  // Runs it after `delay`, unless the incidents are over by then.
  void Later(Duration delay, std::function<void()> happen);
  // Does nothing while the store takes no writes, or if the object is gone.
  void Edit(Kind kind, const std::string& name, const std::function<void(Object&)>& edit);
  bool StoreWorks() const;
  // From `low` to `high` grace periods.
  Duration Graces(double low, double high);
  void Say(std::string text) { cluster_.world().Note(Line::Kind::kScript, "*", std::move(text)); }

  Cluster& cluster_;
  Truth& truth_;
  Coverage& coverage_;
  Random& random_;
  const Duration grace_;

  int zones_ = 1;
  bool in_step_ = false;  // every kubelet beats at the same moments
  int percent_without_lease_ = 0;
  std::vector<std::string> nodes_;
  std::vector<std::string> pods_;
  std::vector<std::string> replicas_;
  std::vector<Fault> faults_;
  std::optional<model::Policy> policy_;
  bool over_ = false;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_CORE_SCENARIO_H_
