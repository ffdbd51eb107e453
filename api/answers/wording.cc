#include "api/answers/wording.h"

#include <fmt/ranges.h>

#include <set>
#include <string_view>
#include <vector>

#include "base/strings.h"
#include "kube/objects/names.h"
#include "model/timings.h"

namespace nlc::api {

using model::ClusterSnapshot;
using model::EvictionMode;
using model::NodeSnapshot;
using model::Obstacle;
using model::PendingStep;
using model::Step;
using model::ZoneSnapshot;
using model::ZoneState;

namespace {

std::string Count(int count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// ": reason: message", as far as the condition has them.
std::string Cause(const kube::NodeCondition& condition) {
  std::string cause;
  for (const Symbol& part : {condition.reason, condition.message}) {
    if (!part.empty()) cause += ": " + Printable(part);
  }
  return cause;
}

std::string DescribePause(std::string_view subject, const std::optional<model::Pause>& pause) {
  if (!pause) return "";
  return fmt::format("{} is paused ({}) {}: {}.", subject,
                     pause->reason.empty() ? "no reason given" : Quoted(pause->reason),
                     pause->until ? "until " + FormatTime(*pause->until) : "with no expiry",
                     pause->evictions_only
                         ? "pods are still marked, but nothing is evicted or fenced"
                         : "no pod is marked or evicted");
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
      return "After a pause or a restart, or for a pod network, a zone evicts one node at a time.";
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
      return "Most workers have not been heard since it fell silent. Until they are heard or "
             "overdue, it is not known whether the hold begins.";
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
      return "It may be a primary, so it waits for the grace period, unless it has the "
             "annotation " +
             std::string(kube::kWithdrawAnnotation) + "=true.";
    case Obstacle::kHalfOfWorkload:
      return "Half of a workload stays in its Services until the loss is longer than a pause.";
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

std::string DescribeNodePause(const NodeSnapshot& node) {
  return DescribePause("This node", node.pause);
}

std::string DescribeVoidPause(const std::optional<model::Pause>& pause) {
  if (!pause || !pause->until) return "";
  return fmt::format(
      "The pause ({}) is void, as its {} of {} has passed. The leader removes both; to pause "
      "again, "
      "set a new expiry or none.",
      Quoted(pause->reason),
      pause->evictions_only ? kube::kPauseEvictionsUntilAnnotation : kube::kPauseUntilAnnotation,
      FormatTime(*pause->until));
}

std::string DescribeEvacuation(const NodeSnapshot& node) {
  constexpr size_t kLongestReason = 512;
  const std::optional<std::string_view> reason =
      kube::Find(node.node->annotations, kube::kEvacuateAnnotation);
  if (!reason) return "";
  return fmt::format(
      "An operator has asked to evacuate it ({}){}.", Quoted(reason->substr(0, kLongestReason)),
      node.evacuating
          ? ", so its pods wait neither for its zone nor for their tolerations, unless those are "
            "for ever"
          : ", but not during a failure that still lasts. The leader removes the request");
}

std::string DescribeVoidProofs(const NodeSnapshot& node) {
  if (node.void_proofs.empty()) return "";
  return fmt::format(
      "It has been heard, or has gone on answering, since {} appeared. So that proves nothing "
      "until "
      "it is removed and set again.",
      Printable(node.void_proofs));
}

std::string DescribeAgentFault(const NodeSnapshot& node) {
  if (node.agent_fault.empty()) return "";
  return fmt::format("Its fence agent is not used until it passes a check: {}.",
                     Printable(node.agent_fault));
}

std::string DescribeBrake(const NodeSnapshot& node, const Survey& survey) {
  const ZoneSnapshot& zone = survey.ZoneOf(node);
  const bool braking = zone.looking_ahead || zone.state == ZoneState::kPartialDisruption;
  return braking ? DescribeZone(zone, survey.cluster()) : "";
}

std::string DescribePool(const model::Pool& pool) {
  std::vector<std::string> rules;
  if (pool.recovery_delay > 0s) {
    rules.push_back(fmt::format("a node stays unschedulable for {} after it recovers",
                                FormatAge(pool.recovery_delay)));
  }
  const auto after_loss = [&](std::string_view step, std::optional<Duration> time) {
    if (!time) return;
    rules.push_back(
        *time == model::kForever
            ? fmt::format("probes never {}", step)
            : fmt::format("probes {} once a machine has been lost for {}", step, FormatAge(*time)));
  };
  after_loss("withdraw pods", pool.probes.withdraw_after);
  after_loss("bring the verdict", pool.probes.verdict_after);
  if (pool.eviction == EvictionMode::kEvict)
    rules.emplace_back("PodDisruptionBudgets are honoured");
  if (pool.eviction == EvictionMode::kNever) rules.emplace_back("pods stay on a node that fails");
  if (pool.evict_after) {
    rules.push_back(
        fmt::format("a pod that chose no time of its own stays for {} after the NoExecute taint",
                    FormatAge(*pool.evict_after)));
  }
  if (pool.pod_network_down_after) {
    rules.push_back(
        fmt::format("interchangeable pods leave a node whose pod network has been down for {}",
                    FormatAge(*pool.pod_network_down_after)));
  }
  if (pool.remove_stuck_pods)
    rules.emplace_back("a terminating pod that is safe to run twice is removed from a silent node");
  if (!pool.fencing.taints.empty() || !pool.fencing.conditions.empty()) {
    rules.push_back(fmt::format("a node that is known to be powered off is fenced{}",
                                pool.fencing.urgent ? " once it misses a heartbeat" : ""));
  }
  if (!pool.fencing.agent.empty()) {
    rules.push_back(fmt::format("{} {}", *pool.fencing.agent,
                                pool.fencing.powers_off()
                                    ? "may switch a silent machine off"
                                    : "says whether a silent machine is off"));
  }
  if (rules.empty()) return "";
  return fmt::format("In pool {}, {}.", Quoted(pool.name), fmt::join(rules, "; "));
}

std::string DescribeClones(const NodeSnapshot& node, const Survey& survey) {
  if (survey.Clones(node, 1).empty()) return "";
  return "Another node reports the same machine ID or system UUID, as cloned images do.";
}

std::string DescribePodsLeftUnready(const NodeSnapshot& node) {
  if (node.pods_left_unready == 0) return "";
  return fmt::format("Its kubelet has not undone our Ready=False on {} whose containers are ready.",
                     Count(node.pods_left_unready, "pod"));
}

std::string DescribeStandby(const ClusterSnapshot& cluster) {
  const model::ReplicaSnapshot& replica = cluster.replica;
  if (replica.leading || replica.dry_run) return "";
  if (replica.leader.empty()) return "This replica is a standby, and sees no leader: nothing acts.";
  return fmt::format("This replica is a standby. {} leads, and acts by its own view.",
                     Quoted(replica.leader));
}

std::string DescribeDryRun(const ClusterSnapshot& cluster) {
  using model::Comparison;
  if (!cluster.replica.dry_run) return "";
  const auto& verdicts = cluster.stats.comparisons;
  const uint64_t agreed = verdicts[Comparison::kAgreed];
  std::string lead;
  if (agreed > 0) {
    const double mean = cluster.stats.verdict_lead.sum_seconds / static_cast<double>(agreed);
    lead = fmt::format(" (ours {} earlier on average)", FormatDuration(FromSeconds(mean)));
  }
  return fmt::format(
      "This is a dry run, which changes nothing. Verdicts beside the controller that acts: {} "
      "agreed{}, {} only theirs, {} only ours.",
      agreed, lead, verdicts[Comparison::kOnlyTheirs], verdicts[Comparison::kOnlyOurs]);
}

std::string DescribeProbes(const ClusterSnapshot& cluster) {
  if (!cluster.replica.probes) return "";
  std::vector<std::string> sentences;
  std::vector<std::string> reasons;
  int unknown = 0;
  for (size_t finding = static_cast<size_t>(model::Finding::kNotYetTried);
       finding < model::kFindingNames.size(); ++finding) {
    if (cluster.findings[finding] == 0) continue;
    unknown += cluster.findings[finding];
    reasons.push_back(fmt::format("{} ({})", cluster.findings[finding],
                                  DescribeFinding(static_cast<model::Finding>(finding))));
  }
  if (unknown > 0) {
    sentences.push_back(fmt::format("This replica cannot probe {}: {}.", Count(unknown, "node"),
                                    fmt::join(reasons, ", ")));
  }
  if (!cluster.findings_error.empty()) {
    sentences.push_back(fmt::format("It cannot exchange findings, so nothing is done early: {}.",
                                    Printable(cluster.findings_error)));
  }
  if (cluster.replica.dry_run)
    sentences.emplace_back("A dry run exchanges no findings, and counts its own as two.");
  return fmt::format("{}", fmt::join(sentences, " "));
}

std::string DescribeTimeline(const ClusterSnapshot& cluster) {
  if (cluster.timeline.error.empty()) return "";
  return Printable(cluster.timeline.error) + ". What this replica sees is kept in its memory.";
}

std::string DescribeLoading(const ClusterSnapshot& cluster) {
  if (cluster.loaded) return "";
  std::vector<std::string> missing;
  for (const kube::CacheStats& cache : cluster.replica.caches) {
    if (cache.loaded) continue;
    missing.push_back(fmt::format("{}{}", cache.resource, cache.forbidden ? " (forbidden)" : ""));
  }
  if (missing.empty()) missing.emplace_back("its caches");
  return fmt::format("This replica is still loading {}.", fmt::join(missing, ", "));
}

std::string DescribeStaleView(const ClusterSnapshot& cluster, Instant now) {
  for (const kube::CacheStats& cache : cluster.replica.caches) {
    if (cache.last_contact == kLongAgo || now - cache.last_contact <= cluster.grace_period)
      continue;
    return fmt::format("This answer may be out of date: the view of {} is {} old.", cache.resource,
                       FormatAge(now - cache.last_contact));
  }
  return "";
}

std::string DescribeOutage(const ClusterSnapshot& cluster, Instant now) {
  if (cluster.outage.since == kNever) return "";
  return fmt::format(
      "The API server has been out for {} ({}). Silence does not count, and every node gets a "
      "fresh grace period afterwards.",
      FormatAge(now - cluster.outage.since), model::kOutageCauseWords[cluster.outage.cause]);
}

std::string DescribeHold(const ClusterSnapshot& cluster, Instant now) {
  using State = model::HoldSnapshot::State;
  const model::HoldSnapshot& hold = cluster.hold;
  if (hold.state == State::kOff) return "";
  const std::string overdue =
      fmt::format("{} of {} workers are overdue", hold.overdue_workers, hold.workers);
  if (hold.state == State::kSuspected) {
    return fmt::format("It seems that {}. Actions wait while that is confirmed.", overdue);
  }
  if (hold.state == State::kSpent) {
    return fmt::format("The cluster-wide hold has timed out or been released; {}.", overdue);
  }
  return fmt::format(
      "The cluster-wide hold is on{}: nearly all workers fell silent together, which points to the "
      "network. {}. No pod is marked or evicted.",
      hold.until == kNever ? "" : fmt::format(" for up to {} more", FormatAge(hold.until - now)),
      overdue);
}

std::string DescribeClusterPause(const ClusterSnapshot& cluster) {
  return DescribePause("The cluster", cluster.pause);
}

std::string DescribeAllZonesDown(const ClusterSnapshot& cluster) {
  if (!cluster.all_zones_down) return "";
  return "No zone has a Ready node, so pods have nowhere to go and no node is tainted NoExecute.";
}

std::string DescribePolicy(const ClusterSnapshot& cluster) {
  const std::string& error = cluster.replica.policy_error;
  if (error.empty() && !cluster.policy_missing) return "";
  return fmt::format(
      "The policy file is rejected, so {}: {}",
      cluster.policy_missing ? "nothing destructive is done" : "the last good one stays in force",
      Printable(error));
}

std::string DescribeRival(const ClusterSnapshot& cluster, Instant now) {
  if (After(cluster.rival_seen, 1h) < now) return "";
  return fmt::format(
      "Another controller did this job {} ago ({}), which defeats this one's safeguards. Turn off "
      "kube-controller-manager's node-lifecycle-controller and taint-eviction-controller.",
      FormatAge(now - cluster.rival_seen), Printable(cluster.rival_evidence));
}

}  // namespace nlc::api
