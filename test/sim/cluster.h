// A simulated cluster around real replicas of the controller. Nothing goes wrong unless it is told
// to, and time passes only in Advance.
//
//   Cluster cluster({});
//   cluster.AddNode("n1");
//   cluster.AddPod("web", "n1");
//   cluster.StartReplica("a");
//   cluster.kubelet("n1").Stop();
//   cluster.Advance(1min);
//   cluster.store().Find(Kind::kNode, "n1")->StatusOf("Ready");  // "Unknown"
//
// An unknown name throws std::out_of_range.

#ifndef NLC_TEST_SIM_CLUSTER_H_
#define NLC_TEST_SIM_CLUSTER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "test/sim/api_server.h"
#include "test/sim/built_in.h"
#include "test/sim/faults.h"
#include "test/sim/kubelet.h"
#include "test/sim/machines.h"
#include "test/sim/network.h"
#include "test/sim/process.h"
#include "test/sim/store.h"
#include "test/sim/twin.h"
#include "test/sim/world.h"

namespace nlc::sim {

// What admission gives a pod: both failure taints, tolerated for this long.
std::vector<Toleration> DefaultTolerations(int64_t seconds = 300);

struct NodeSpec {
  Strings labels;
  Kubelet::Options kubelet;
  bool started = true;  // if not, the Node has no status until its kubelet is started
  std::string address;  // a new one if empty
};

// A pod with a container behind it, which probes can reach.
struct ServerSpec {
  Container container;
  std::string workload;
  std::string owner_kind = "ReplicaSet";
  ReadinessProbe probe = ReadinessProbe::kTcp;
  Sidecar sidecar = Sidecar::kNone;
  Volume volume = Volume::kNone;
  std::vector<std::string> readiness_gates;  // True at first
  std::vector<Toleration> tolerations = DefaultTolerations();
  Strings annotations;
};

class Cluster {
 public:
  struct Options {
    uint64_t seed = 1;
    Flags flags;
    Duration longest_latency = 1ms;
    int page_size = 500;
    bool keeps_timeline = true;
  };

  explicit Cluster(const Options& options);

  void Advance(Duration time) { world_.RunUntil(world_.now() + time); }

  // Admission puts the not-ready NoSchedule taint on a new Node. A namesake replaces the old one.
  void AddNode(const std::string& name, const NodeSpec& spec = {});
  // One that has been Unknown since yesterday.
  void AddLeftoverNode(const std::string& name, Strings labels);
  // With its Lease and its kubelet. Its pods stay.
  void RemoveNode(const std::string& name);
  // Deletes the Node and leaves the machine as it is. The kubelet makes the Node again when it next
  // starts. The garbage collector normally takes the Lease too.
  void Unregister(const std::string& node, bool keeps_lease);
  Kubelet& kubelet(const std::string& node) { return *kubelets_.at(node); }

  // Replicas that run on the node die with it.
  void PowerOff(const std::string& node);
  // Its kubelet starts 3s later, and its containers 7s after that kubelet first reports.
  void PowerOn(const std::string& node);
  // Replicas that run on the node freeze with it. A machine that is off or frozen stays as it is.
  void FreezeMachine(const std::string& node, Freeze how);
  void ThawMachine(const std::string& node);
  void CrashKubelet(const std::string& node);
  void StartKubelet(const std::string& node);

  // Running and ready. A namesake replaces the old one.
  void AddPod(const std::string& name, const std::string& node,
              std::vector<Toleration> tolerations = DefaultTolerations());
  void AddServer(const std::string& name, const ServerSpec& spec);
  void RemovePod(const std::string& name) { store_.Remove(Kind::kPod, name, {kByOperator}); }

  // As kubectl would, for taints, tolerations, labels, annotations, conditions and the rest.
  void Edit(Kind kind, const std::string& name, const std::function<void(Object&)>& edit);
  // Sets or removes an annotation of the control ConfigMap, which is created if need be.
  void AnnotateControl(std::string_view key, std::optional<std::string> value);

  // Publishes "lost" or "answers" about the node, as a replica of that name would.
  void Forge(const std::string& replica, std::string_view finding, const std::string& node);

  // For every replica, present and future, as if they shared a file. An error is a rejected file.
  void SetPolicy(const absl::StatusOr<model::Policy>& policy);

  // Once, and it runs to the end.
  void StartBuiltIn(const BuiltIn::Options& options);

  // Before the first node. Returns the store of a new Twin.
  Store& AddTwin(std::string name, const BuiltIn::Options& options);

  // Kills a replica of that name first. Its identity is the name, then "a.2", "a.3" and so on.
  Process& StartReplica(const std::string& name) { return StartReplica(name, flags_); }
  Process& StartReplica(const std::string& name, Flags flags);
  void KillReplica(const std::string& name);
  void StopReplica(const std::string& name);
  // Sets how wrong the wall clock of its machine is.
  void StepClock(const std::string& replica, Duration error);
  // The last to be started under that name.
  Process& replica(const std::string& name) { return *replicas_.at(name); }

  void Inject(const Injection& injection);
  // Ends it before its time.
  void Heal(Fault fault);

  // Every line of the timeline but heartbeats and the debug log, unless `verbose`.
  std::string Timeline(bool verbose = false) const;

  World& world() { return world_; }
  Store& store() { return store_; }
  Network& network() { return network_; }
  Machines& machines() { return machines_; }
  Bmcs& bmcs() { return bmcs_; }
  const Faults& faults() const { return faults_; }
  const Flags& flags() const { return flags_; }
  const std::vector<Event>& events() const { return server_.events(); }
  const std::vector<std::unique_ptr<Process>>& processes() const { return processes_; }

  void Say(std::string text) { world_.Note(Line::Kind::kScript, "*", std::move(text)); }

 private:
  void Register(const std::string& node);
  void OnFaultEnded(Fault fault);
  void ThawReplicasOn(const std::string& node);
  void KeepLagging();

  const Flags flags_;
  World world_;
  Store store_{world_};
  Faults faults_{world_};
  Machines machines_{world_};
  Bmcs bmcs_{.cut_power = [this](const std::string& node) { PowerOff(node); }};
  ApiServer server_;
  Network network_;
  std::optional<BuiltIn> built_in_;
  std::vector<std::unique_ptr<Twin>> twins_;
  std::vector<Store*> stores_ = {&store_};  // and then those of the twins
  std::optional<absl::StatusOr<model::Policy>> policy_;
  std::map<std::string, Duration> clock_errors_;
  std::map<std::string, Strings> unregistered_;  // the labels of each such node

  // Those that have gone are kept, as the world's queue may still refer to them.
  std::vector<std::unique_ptr<Kubelet>> all_kubelets_;
  std::vector<std::unique_ptr<Process>> processes_;
  std::map<std::string, Kubelet*> kubelets_;
  std::map<std::string, Process*> replicas_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_CLUSTER_H_
