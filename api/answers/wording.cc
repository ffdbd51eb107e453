#include "api/answers/wording.h"

#include <fmt/ranges.h>

#include <set>
#include <string_view>

#include "base/strings.h"
#include "kube/objects/names.h"
#include "model/timings.h"

namespace nlc::api {

using model::ClusterSnapshot;
using model::NodeSnapshot;
using model::Obstacle;
using model::PendingStep;
using model::Step;
using model::ZoneSnapshot;
using model::ZoneState;

std::string Count(int count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

namespace {

// ": reason: message", as far as the condition has them.
std::string Cause(const kube::NodeCondition& condition) {
  std::string cause;
  for (const Symbol& part : {condition.reason, condition.message}) {
    if (!part.empty()) cause += ": " + Printable(part);
  }
  return cause;
}

std::string Pace(const ZoneSnapshot& zone) {
  if (zone.rate <= 0) return "no node is tainted";
  if (zone.rate > 1) return fmt::format("up to {:g} nodes are tainted a second", zone.rate);
  return fmt::format("one node is tainted every {}", FormatAge(FromSeconds(1 / zone.rate)));
}

std::string DescribeQueue(const NodeSnapshot& node, const Survey& survey) {
  const ZoneSnapshot& zone = survey.ZoneOf(node);
  std::string place = "It waits for its zone. ";
  if (const int position = survey.QueuePosition(node); position > 0) {
    place = fmt::format("It is number {} of {} in its zone's queue. ", position,
                        survey.QueueLength(node));
  }
  return place + DescribeZone(zone, survey.cluster());
}

std::string DescribeBudget(const PendingStep& step, const NodeSnapshot& node,
                           const ClusterSnapshot& cluster, Instant now) {
  constexpr size_t kMostRefusals = 3;
  std::set<std::string> refusals;
  for (const model::BlockedPod& pod : node.blocked_pods) {
    if (!pod.refusal.empty() && refusals.size() < kMostRefusals)
      refusals.insert(Printable(pod.refusal->substr(0, pod.refusal->find_last_not_of('.') + 1)));
  }
  return fmt::format(
      "{}, which is retried {}. {}Pods that are not ready pass a budget that has "
      "unhealthyPodEvictionPolicy: AlwaysAllow, unless they are under two budgets. Deleting a pod "
      "asks no budget.",
      cluster.replica.leading ? "A PodDisruptionBudget refuses the eviction"
                              : "A PodDisruptionBudget seems to refuse the leader's eviction",
      step.due == kNever
          ? "until it is allowed"
          : fmt::format("for {} more; then the pod is deleted", FormatAge(step.due - now)),
      refusals.empty() ? "" : fmt::format("The API server says: {}. ", fmt::join(refusals, "; ")));
}

}  // namespace

std::string DescribeState(const NodeSnapshot& node, Instant now) {
  const std::string silence = FormatAge(now - node.last_heard);
  const bool ever_heard = node.heartbeat_source != leases::Source::kFirstSight;
  const std::string heard =
      ever_heard
          ? fmt::format("It was last heard {} ago", silence)
          : fmt::format("This replica first saw it {} ago, and has not heard it since", silence);
  const kube::NodeCondition* ready = node.node->FindCondition(kube::kReady);
  switch (node.node->ready()) {
    case kube::ConditionStatus::kAbsent:
      return fmt::format("It has not posted a status yet. {}.", heard);
    case kube::ConditionStatus::kTrue:
      if (node.machine && node.machine->finding == model::Finding::kLost)
        return fmt::format("{}, and its machine has stopped answering since.", heard);
      return fmt::format("{}{}.", heard, node.overdue ? ", which is overdue" : "");
    case kube::ConditionStatus::kFalse:
      return fmt::format("Its kubelet reports that it is not ready{}", Cause(*ready));
    case kube::ConditionStatus::kUnknown:
      break;
  }
  // After a verdict that came early, a node that is still silent was also heard lately.
  if (ever_heard && !node.overdue &&
      now - node.last_heard < model::NodeGrace{node.pool->grace_period}.lately()) {
    return fmt::format("{}, but only a status update from the node makes it Ready again.", heard);
  }
  if (*ready->reason == kube::kNodeStatusNeverUpdated) {
    return fmt::format("It posted no status in its start-up grace period of {}.",
                       FormatAge(node.pool->startup_grace_period));
  }
  if (node.node->grounds == kube::Grounds::kPoweredOff)
    return fmt::format("It missed a heartbeat, and was known to be powered off. {}.", heard);
  if (node.node->grounds == kube::Grounds::kMachineLost)
    return fmt::format("It missed a heartbeat, and its machine was lost. {}.", heard);
  return fmt::format("It went silent for longer than its grace period of {}. {}.",
                     FormatAge(node.pool->grace_period), heard);
}

std::string DescribeStep(const PendingStep& step, const NodeSnapshot& node) {
  switch (step.step) {
    case Step::kMarkUnknown:
      return "Mark it Unknown, unless it is heard first";
    case Step::kUpdateNode:
      return "Bring its taints and labels in line with its conditions";
    case Step::kTaint:
      return fmt::format("Taint it {}, which starts its pods' countdowns",
                         node.node->ready() == kube::ConditionStatus::kFalse
                             ? kube::kNotReadyTaint
                             : kube::kUnreachableTaint);
    case Step::kFence:
      return fmt::format("Fence it as out of service, {} it is known to be powered off",
                         step.obstacle == Obstacle::kNoProof ? "once" : "since");
    case Step::kUnfence:
      return "Take the out-of-service taint off";
    case Step::kEndRecovery:
      return fmt::format("Let pods be scheduled again, after {} of good health",
                         FormatAge(node.pool->recovery_delay));
    case Step::kShield:
      return node.shield == model::ShieldReason::kNone ? "Shield it from the built-in controller"
                                                       : "Renew its shield";
    case Step::kMarkPodsFirst:
    case Step::kMarkPods:
      return fmt::format("Mark {} not ready", Count(step.pods, "pod"));
    case Step::kEvictPods:
      return fmt::format("Evict {}", Count(step.pods, "pod"));
    case Step::kRemovePods:
      return fmt::format("Fail and remove {} that its kubelet cannot end",
                         Count(step.pods, "terminating pod"));
    case Step::kRepairPods:
    case Step::kUndoWithdrawal:
      return fmt::format("Mark {} ready again", Count(step.pods, "pod"));
    case Step::kWithdrawPods:
      return fmt::format("Withdraw {} from {} Services", Count(step.pods, "pod"),
                         step.pods == 1 ? "its" : "their");
    case Step::kMarkPodNetwork:
      return "Mark its pod network as down, as it answers and its pods do not";
    case Step::kCheckPower:
      return fmt::format("Ask {} whether the machine is off", *node.pool->fencing.agent);
    case Step::kPowerOff:
      return "Switch the machine off, as it has a pod that cannot move without a fence";
  }
  return "";
}

// NOLINTNEXTLINE(readability-function-size): in one switch, the compiler finds a missing obstacle.
std::string DescribeObstacle(const PendingStep& step, const NodeSnapshot& node,
                             const Survey& survey, Instant now) {
  const ClusterSnapshot& cluster = survey.cluster();
  switch (step.obstacle) {
    case Obstacle::kNone:
      return "";
    case Obstacle::kLoading:
      return DescribeLoading(cluster);
    case Obstacle::kOutage:
      return DescribeOutage(cluster, now);
    case Obstacle::kFreshGrace:
      return "It has a fresh grace period, after a time in which it could not have been heard.";
    case Obstacle::kHold:
      return DescribeHold(cluster, now);
    case Obstacle::kClusterPause:
      return DescribeClusterPause(cluster);
    case Obstacle::kNodePause:
      return DescribeNodePause(node);
    case Obstacle::kResumePacing:
      return "Evictions that are overdue, or for a broken pod network, go one node at a time in "
             "each zone.";
    case Obstacle::kPolicyMissing:
      return DescribePolicy(cluster);
    case Obstacle::kPolicyNever:
      return fmt::format("Pool {} never evicts pods because a node is not ready or unreachable.",
                         Quoted(node.pool->name));
    case Obstacle::kAllZonesDown:
      return DescribeAllZonesDown(cluster);
    case Obstacle::kZoneQueue:
      return DescribeQueue(node, survey);
    case Obstacle::kDisruptionBudget:
      return DescribeBudget(step, node, cluster, now);
    case Obstacle::kOldPods:
      return "Pods from before the failure are still terminating.";
    case Obstacle::kRequestFails:
      return "The request fails, and is being retried: " + Printable(node.last_error);
    case Obstacle::kHoldInQuestion:
      return "Most workers have not been heard since this node fell silent. If they stay silent, "
             "the cluster-wide hold begins.";
    case Obstacle::kBuiltIn:
      return "The built-in controller does this, at its own pace.";
    case Obstacle::kPodsFirst:
      return "Its pods are marked first, as the built-in controller would not mark them "
             "afterwards.";
    case Obstacle::kNotPermitted:
      return DescribeRefusals(cluster);
    case Obstacle::kManyLost:
      return "So many workers are lost or silent that the fault may be in the network.";
    case Obstacle::kLastReadyPod:
      return "A workload's last ready pod stays in its Services until the grace period is over.";
    case Obstacle::kOrdinaryGrace:
      return "The verdict was early, so this waits until the grace period is over.";
    case Obstacle::kPassesCheck:
      return "The machine answers, so a pod is kept while it passes its own readiness check.";
    case Obstacle::kBeingChecked:
      return "The first readiness check is awaited. A pod that passes it is kept.";
    case Obstacle::kMachineAnswers:
      return "The machine answers, so it is not off.";
    case Obstacle::kNotInterchangeable:
      return "A pod that may be a primary waits for the grace period, unless it has the "
             "annotation " +
             std::string(kube::kWithdrawAnnotation) + "=true.";
    case Obstacle::kHalfOfWorkload:
      return "The machine may only be paused, so half of a workload stays in its Services for now.";
    case Obstacle::kPatientPool:
      return "In the node's pool, probes withdraw no pod. Its probes.withdrawAfter changes that.";
    case Obstacle::kPersistentVolume:
      return "Removing a pod could pull its volume from a running process. Only a fence moves it.";
    case Obstacle::kNoProof:
      return fmt::format("{} {}", DescribeStuckPod(node),
                         CommandToFence(node, cluster.replica.dry_run));
    case Obstacle::kAgentFault:
      return DescribeAgentFault(node);
    case Obstacle::kProtected:
      return "A control-plane node, or one on which a replica runs, is never switched off.";
    case Obstacle::kMayServe:
      return "A pod on it may still serve, or did a moment ago.";
    case Obstacle::kPoolLimit:
      return "A pool's machines are switched off one at a time, and at most a tenth of them.";
  }
  return "";
}

std::string DescribeStuckPod(const NodeSnapshot& node) {
  return fmt::format(
      "A StatefulSet's pod cannot be replaced until {} returns, or is fenced or deleted. Once you "
      "know that the machine is off:",
      Printable(node.node->name));
}

std::string CommandToFence(const NodeSnapshot& node, bool dry_run) {
  const std::string name = Printable(node.node->name);
  // A dry run takes no orders.
  return dry_run ? fmt::format("kubectl taint node {} {}=nodeshutdown:NoExecute", name,
                               kube::kOutOfServiceTaint)
                 : fmt::format("kubectl node-lifecycle fence {} --reason REASON", name);
}

std::string_view DescribeFinding(model::Finding finding) {
  constexpr EnumArray<model::Finding, std::string_view, model::kFindingNames.size()> kWords = {
      {"it answers", "it is lost: neither it nor its pods answer, while other workers do",
       "not tried yet", "it has no address",
       "its address is a loopback, link-local or other forbidden one",
       "it has never answered, as behind a firewall or NAT, or with no route",
       "blind: no other worker answers either", "a proxy answers in its place",
       "there are too few file descriptors", "it keeps closing idle connections",
       "another Node or Pod has its address",
       "it was heard while it seemed lost, so the path is at fault",
       "neither it nor its kubelet has been heard since this replica started"}};
  return kWords[finding];
}

std::string DescribeZone(const ZoneSnapshot& zone, const ClusterSnapshot& cluster) {
  if (cluster.all_zones_down) return DescribeAllZonesDown(cluster);
  if (zone.looking_ahead) {
    return fmt::format(
        "The zone would be disrupted if its {} failed too ({} of {} not ready), so new taints "
        "wait.",
        Count(zone.overdue, "overdue node"), zone.not_ready, zone.size);
  }
  switch (zone.state) {
    case ZoneState::kNormal:
      return fmt::format("The zone is normal: {}.", Pace(zone));
    case ZoneState::kPartialDisruption:
      return fmt::format("The zone is partly disrupted ({} of {} not ready), so {}.",
                         zone.not_ready, zone.size, Pace(zone));
    case ZoneState::kFullDisruption:
      return fmt::format("The whole zone is down while another is not: {}.", Pace(zone));
  }
  return "";
}

}  // namespace nlc::api
