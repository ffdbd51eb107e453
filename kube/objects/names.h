// The well-known names of Kubernetes, and the names of our own marks. Users store both, so none
// of them may change.

#ifndef NLC_KUBE_OBJECTS_NAMES_H_
#define NLC_KUBE_OBJECTS_NAMES_H_

#include <array>
#include <string>
#include <string_view>

namespace nlc::kube {

inline constexpr std::string_view kNodeLeaseNamespace = "kube-node-lease";

// Condition types.
inline constexpr std::string_view kReady = "Ready";
inline constexpr std::string_view kMemoryPressure = "MemoryPressure";
inline constexpr std::string_view kDiskPressure = "DiskPressure";
inline constexpr std::string_view kPidPressure = "PIDPressure";
inline constexpr std::string_view kNetworkUnavailable = "NetworkUnavailable";
inline constexpr std::string_view kContainersReady = "ContainersReady";
inline constexpr std::string_view kPodScheduled = "PodScheduled";
inline constexpr std::string_view kDisruptionTarget = "DisruptionTarget";

// Node conditions of Kubernetes 1.37, which a running machine can have.
inline constexpr std::array<std::string_view, 5> kLifecycleConditions = {
    "GracefulNodeShutdownInProgress", "DrainInProgress", "Drained", "MaintenancePlanned",
    "MaintenanceInProgress"};

// Condition reasons.
inline constexpr std::string_view kNodeStatusUnknown = "NodeStatusUnknown";
inline constexpr std::string_view kNodeStatusNeverUpdated = "NodeStatusNeverUpdated";
// In the message of a kubelet's Ready=False. The reason is the same for any cause.
inline constexpr std::string_view kShuttingDownMessage = "node is shutting down";
inline constexpr std::string_view kDeletionByTaintManager = "DeletionByTaintManager";

// Taint effects and keys.
inline constexpr std::string_view kNoSchedule = "NoSchedule";
inline constexpr std::string_view kNoExecute = "NoExecute";
inline constexpr std::string_view kNotReadyTaint = "node.kubernetes.io/not-ready";
inline constexpr std::string_view kUnreachableTaint = "node.kubernetes.io/unreachable";
inline constexpr std::string_view kMemoryPressureTaint = "node.kubernetes.io/memory-pressure";
inline constexpr std::string_view kDiskPressureTaint = "node.kubernetes.io/disk-pressure";
inline constexpr std::string_view kPidPressureTaint = "node.kubernetes.io/pid-pressure";
inline constexpr std::string_view kNetworkUnavailableTaint =
    "node.kubernetes.io/network-unavailable";
inline constexpr std::string_view kUnschedulableTaint = "node.kubernetes.io/unschedulable";
inline constexpr std::string_view kOutOfServiceTaint = "node.kubernetes.io/out-of-service";
// Those of autoscalers, on a node that they are removing.
inline constexpr std::array<std::string_view, 3> kScaleDownTaints = {
    "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"};
// Other notices that a machine will be taken away. One that ends in a slash is a prefix.
inline constexpr std::array<std::string_view, 3> kNoticeTaints = {
    "DeletionCandidateOfClusterAutoscaler", "aws-node-termination-handler/",
    "cloud.google.com/impending-node-termination"};

// Labels.
inline constexpr std::string_view kZoneLabel = "topology.kubernetes.io/zone";
inline constexpr std::string_view kRegionLabel = "topology.kubernetes.io/region";
inline constexpr std::string_view kBetaZoneLabel = "failure-domain.beta.kubernetes.io/zone";
inline constexpr std::string_view kBetaRegionLabel = "failure-domain.beta.kubernetes.io/region";
inline constexpr std::string_view kOsLabel = "kubernetes.io/os";
inline constexpr std::string_view kArchLabel = "kubernetes.io/arch";
inline constexpr std::string_view kBetaOsLabel = "beta.kubernetes.io/os";
inline constexpr std::string_view kBetaArchLabel = "beta.kubernetes.io/arch";
inline constexpr std::string_view kExcludeDisruptionLabel = "node.kubernetes.io/exclude-disruption";
inline constexpr std::string_view kControlPlaneLabel = "node-role.kubernetes.io/control-plane";
inline constexpr std::string_view kMasterLabel = "node-role.kubernetes.io/master";

inline constexpr std::string_view kOurPrefix = "node-lifecycle-controller/";

// The reason of the Ready=False that we put on a pod.
inline constexpr std::string_view kPodMarkReason = "NodeUnreachable";
// The same before the verdict, when the pod is withdrawn: with its machine, or by itself.
inline constexpr std::string_view kWithdrawalReason = "MachineLost";
inline constexpr std::string_view kFailedCheckReason = "ReadinessCheckFails";
// The reason of the Ready=True with which we return a pod, so that it is not taken for its
// kubelet's.
inline constexpr std::string_view kReturnReason = "WithdrawalUndone";
// How a verdict's Grounds are stored, in that enum's order. The condition's reason must stay
// upstream's, so they are its message, and the first is upstream's too.
inline constexpr std::array<std::string_view, 3> kVerdictMessages = {
    "Kubelet stopped posting node status.",
    "Kubelet missed a heartbeat, and its machine stopped answering.",
    "Kubelet missed a heartbeat, and its machine is known to be powered off."};
// With a suffix for each replica, on the findings ConfigMap: what its probes see.
inline constexpr std::string_view kFindingsAnnotation = "node-lifecycle-controller/findings-";
// A NoSchedule taint that lasts for a pool's recovery delay.
inline constexpr std::string_view kRecoveringTaint = "node-lifecycle-controller/recovering";
// A Node's condition, and the NoSchedule taint that follows it. Both are there only while it holds.
inline constexpr std::string_view kPodNetworkDown = "PodNetworkDown";
inline constexpr std::string_view kPodNetworkDownTaint =
    "node-lifecycle-controller/pod-network-down";
// The value that tells our out-of-service taint from an administrator's.
inline constexpr std::string_view kFenceValue = "node-lifecycle-controller";
// On a Node after a swap: "<timeAdded of the first failure taint>/<timeAdded of the present one>".
inline constexpr std::string_view kTaintedSinceAnnotation =
    "node-lifecycle-controller/tainted-since";
// On a Node: the proofs of power-off that a later heartbeat made void, such as
// "taint/KEY,condition/TYPE".
inline constexpr std::string_view kVoidProofsAnnotation = "node-lifecycle-controller/void-proofs";
// In the same form: the proofs after which the machine went on answering.
inline constexpr std::string_view kVetoedProofsAnnotation =
    "node-lifecycle-controller/vetoed-proofs";
// Our own proof of power-off: a taint, and beside it an annotation that says who vouches for it.
inline constexpr std::string_view kPoweredOffTaint = "node-lifecycle-controller/powered-off";
inline constexpr std::string_view kPoweredOffAnnotation = kPoweredOffTaint;
// Set by the leader on a Node just before it switches the machine off: the time.
inline constexpr std::string_view kSwitchedOffAnnotation = "node-lifecycle-controller/switched-off";
// Set by the leader on a Node whose fence agent failed its last check: what was wrong.
inline constexpr std::string_view kAgentFaultAnnotation = "node-lifecycle-controller/agent-fault";
// On a Lease that we have shielded: "<the kubelet's last renewTime>/<the one that we wrote>". The
// kubelet keeps it, so it counts only while the second is the Lease's.
inline constexpr std::string_view kShieldAnnotation = "node-lifecycle-controller/shield";
// A NoSchedule taint that lasts as long as a shield.
inline constexpr std::string_view kShieldedTaint = "node-lifecycle-controller/shielded";
// On a Lease that is renewed through the Heartbeat RPC.
inline constexpr std::string_view kRelayedAnnotation = "node-lifecycle-controller/relayed";

// Set by operators on a Node or on the control ConfigMap: a reason, and an RFC 3339 expiry.
inline constexpr std::string_view kPauseAnnotation = "node-lifecycle-controller/pause";
inline constexpr std::string_view kPauseUntilAnnotation = "node-lifecycle-controller/pause-until";
// The same for a pause under which pods are still marked.
inline constexpr std::string_view kPauseEvictionsAnnotation =
    "node-lifecycle-controller/pause-evictions";
inline constexpr std::string_view kPauseEvictionsUntilAnnotation =
    "node-lifecycle-controller/pause-evictions-until";
// Set by operators on a Node that is not coming back: a reason.
inline constexpr std::string_view kEvacuateAnnotation = "node-lifecycle-controller/evacuate";
// Set by the leader beside it: the Ready condition's lastTransitionTime, which names the failure.
inline constexpr std::string_view kEvacuateForAnnotation = "node-lifecycle-controller/evacuate-for";
// Set by operators on a Node, to any value but this one, with which the leader replaces it. That
// shows that a leader is alive and may write.
inline constexpr std::string_view kPingAnnotation = "node-lifecycle-controller/ping";
inline constexpr std::string_view kPingAnswer = "answered";
// On the timeline ConfigMap. timeline/format.h describes it.
inline constexpr std::string_view kTimelineAnnotation = "node-lifecycle-controller/timeline";
// With "true", either is the word of a pod's owner that running twice does it no harm.
inline constexpr std::array<std::string_view, 2> kSafeToRunTwiceAnnotations = {
    "node-lifecycle-controller/safe-to-run-twice", "kueue.x-k8s.io/safe-to-forcefully-terminate"};
// On a pod: "true" or "false", to say whether it may be withdrawn, whatever controls it.
inline constexpr std::string_view kWithdrawAnnotation = "node-lifecycle-controller/withdraw";
// Set by the leader on the control ConfigMap while the hold lasts: its reason, and its time limit.
inline constexpr std::string_view kHoldAnnotation = "node-lifecycle-controller/hold";
inline constexpr std::string_view kHoldUntilAnnotation = "node-lifecycle-controller/hold-until";
// Set with those two: when the mass silence began. It stays after the hold has timed out or been
// released, until that silence is over.
inline constexpr std::string_view kHoldSinceAnnotation = "node-lifecycle-controller/hold-since";
// Set by the leader on the control ConfigMap to learn whether etcd takes writes: the time.
inline constexpr std::string_view kWriteCheckAnnotation = "node-lifecycle-controller/write-check";
// Set by operators on the control ConfigMap to end the hold: a reason. The leader removes it once
// that mass silence is over, so that it cannot disarm the next hold.
inline constexpr std::string_view kReleaseHoldAnnotation = "node-lifecycle-controller/release-hold";

// The ConfigMaps beside the control ConfigMap, whose name is the election's.
inline std::string NameBeside(std::string_view election, std::string_view suffix) {
  constexpr size_t kLongestStem = 200;
  return std::string(election.substr(0, kLongestStem)).append(suffix);
}
inline std::string FindingsName(std::string_view election) {
  return NameBeside(election, "-findings");
}
inline std::string TimelineName(std::string_view election) {
  return NameBeside(election, "-timeline");
}

}  // namespace nlc::kube

#endif  // NLC_KUBE_OBJECTS_NAMES_H_
