// What the owner of a workload may count on. Each file of checks has one subject, and a breach
// throws a Violation.

#ifndef NLC_TEST_SIM_WORKLOADS_CHECKS_H_
#define NLC_TEST_SIM_WORKLOADS_CHECKS_H_

#include <memory>
#include <string>
#include <string_view>

#include "test/sim/cluster.h"
#include "test/sim/coverage.h"
#include "test/sim/never_worse.h"
#include "test/sim/truth.h"
#include "test/sim/workloads/circumstances.h"

namespace nlc::sim {

// For requests, and for a sample to notice.
inline constexpr Duration kSlack = 2s;

struct Scene {
  Cluster& cluster;
  const Truth& truth;
  const Circumstances& facts;
  const NeverWorse& upstream;
  Coverage& coverage;
};

class Checks {
 public:
  explicit Checks(const Scene& scene)
      : cluster_(scene.cluster),
        store_(scene.cluster.store()),
        settings_(scene.cluster.flags().controller),
        truth_(scene.truth),
        facts_(scene.facts),
        upstream_(scene.upstream),
        coverage_(scene.coverage) {}
  virtual ~Checks() = default;

  // A replica's write has been stored.
  virtual void OnOurWrite(const Change& change, const Request& request) = 0;
  virtual void OnBuiltInsWrite(const Change&) {}
  // A few times a second.
  virtual void OnTime() = 0;
  // Once the cluster is at rest.
  virtual void OnEnd() {}

 protected:
  // `what` goes on from "node n1 " or "pod web1 ".
  void Require(Check check, bool holds, const Object& object, std::string_view what) const;
  // Fails if the object is not yet `what`, though `due` has passed. kNever excuses it.
  void RequireBy(Instant due, Check check, const Object& object, std::string_view what) const;

  static bool IsUnknown(const Object& node) { return node.StatusOf("Ready") == "Unknown"; }
  static bool IsReady(const Object& object) { return object.StatusOf("Ready") == "True"; }
  // Whether the change takes an object of that kind out of Ready=True.
  static bool EndsReadiness(const Change& change, Kind kind);
  // Whether a replica that reaches the pod can find what its kubelet would.
  bool CanBeChecked(const Object& pod) const;
  // Whether the pod would have passed our checks throughout its node's silence.
  bool HasServed(const Object& pod, const Request& request) const;
  // Whether every replica could have kept such a pod.
  bool CouldBeKept(const Object& pod, const Request& request) const;
  // Whether no silence as long as its grace period can be the reason for the request.
  bool IsWithinGrace(const Object& node, const Request& request) const;
  const Object& NodeOf(const Object& pod) const { return facts_.NodeNamed(pod.node); }
  // Whether the sender of the request may have read that the pod's Node is gone.
  bool MayBeOrphan(const Object& pod, const Request& request) const {
    return truth_.WasMissing(pod.node, ReadBy(request), request.began);
  }
  // The read before a write may be a second old.
  Instant ReadBy(const Request& request) const {
    return request.began - (facts_.overall().api_trouble.on() ? 15s : 1s) - kNewsTakes;
  }
  // The last heartbeat of the node that the sender of the request must have known of.
  Instant HeardBy(const Object& node, const Request& request) const {
    return truth_.LastHeard(node, facts_.KnownBy(request));
  }
  // Whether its pool's fencing is urgent, and a proof has appeared since that heartbeat.
  bool HasUrgentProof(const Object& node, Instant heard) const;
  // Whether neither another node nor the API server has had trouble while this one was silent.
  bool IsLoneFailure(const Object& node) const;
  // Whether half of its workload's pods have been ready since then, on nodes that are well.
  bool HasHalfElsewhere(const Object& pod, Instant since) const;
  // Whether the pod has been ready since then, and every replica could have seen it serve.
  bool WasPlainlyWell(const Object& pod, Instant since) const;
  bool HasMissedAHeartbeat(const Object& node, const Request& request) const;
  Instant now() const { return facts_.now(); }

  Cluster& cluster_;
  const Store& store_;
  const controller::Settings& settings_;
  const Truth& truth_;
  const Circumstances& facts_;
  const NeverWorse& upstream_;
  Coverage& coverage_;
};

// Nothing happens before the grace period is over, unless there is evidence for it.
std::unique_ptr<Checks> CheckEvidence(const Scene& scene);
// How long a dead pod stays ready, and its node too.
std::unique_ptr<Checks> CheckDeadPods(const Scene& scene);
// When a pod is withdrawn for its own check, while its machine answers.
std::unique_ptr<Checks> CheckFailingPods(const Scene& scene);
// When a pod network counts as down, and its pods leave.
std::unique_ptr<Checks> CheckPodNetworks(const Scene& scene);
// When the pods of a deleted Node are removed.
std::unique_ptr<Checks> CheckOrphans(const Scene& scene);
// How long a pod that serves is out of its Services.
std::unique_ptr<Checks> CheckServingPods(const Scene& scene);
// When a node is tainted or fenced.
std::unique_ptr<Checks> CheckFences(const Scene& scene);
// What fence agents are asked to do, and what is made of their answers.
std::unique_ptr<Checks> CheckAgents(const Scene& scene);
// When a pod is evicted, or removed without its kubelet.
std::unique_ptr<Checks> CheckEvictions(const Scene& scene);
// What the report says of each workload.
std::unique_ptr<Checks> CheckDowntime(const Scene& scene);
// Beside the built-in controller.
std::unique_ptr<Checks> CheckCompanion(const Scene& scene);

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_WORKLOADS_CHECKS_H_
