#include <fmt/ranges.h>

#include <array>
#include <string_view>
#include <vector>

#include "api/answers/wording.h"
#include "base/strings.h"
#include "kube/objects/names.h"

namespace nlc::api {

using model::ClusterSnapshot;
using model::NodeSnapshot;

namespace {

std::string DescribePause(std::string_view subject, const std::optional<model::Pause>& pause) {
  if (!pause) return "";
  return fmt::format("{} is paused ({}) {}: {}.", subject,
                     pause->reason.empty() ? "no reason given" : Quoted(pause->reason),
                     pause->until ? "until " + FormatTime(*pause->until) : "with no expiry",
                     pause->evictions_only
                         ? "pods are still marked, but nothing is evicted or fenced"
                         : "no pod is marked or evicted");
}

}  // namespace

std::string DescribeNodePause(const NodeSnapshot& node) {
  return DescribePause("This node", node.pause);
}

std::string DescribeVoidPause(const std::optional<model::Pause>& pause) {
  if (!pause || !pause->until) return "";
  return fmt::format(
      "The pause ({}) is void, as its {} of {} has passed. The leader removes both annotations. "
      "To pause again, set a new expiry or none.",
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
      "{} is no proof of power-off, as the node has been heard or has gone on answering since it "
      "appeared. To make it count, remove it and set it again.",
      Printable(node.void_proofs));
}

std::string DescribeAgentFault(const NodeSnapshot& node) {
  if (node.agent_fault.empty()) return "";
  return fmt::format("Its fence agent is not used until it passes a check: {}.",
                     Printable(node.agent_fault));
}

std::string DescribeBrake(const NodeSnapshot& node, const Survey& survey) {
  const model::ZoneSnapshot& zone = survey.ZoneOf(node);
  const bool braking = zone.looking_ahead || zone.state == model::ZoneState::kPartialDisruption;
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
  if (pool.eviction == model::EvictionMode::kEvict)
    rules.emplace_back("PodDisruptionBudgets are honoured");
  if (pool.eviction == model::EvictionMode::kNever)
    rules.emplace_back("pods stay on a node that fails");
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
      "This is a dry run, which changes nothing. Its verdicts and those of the controller that "
      "acts: {} agreed{}, {} only theirs, {} only ours.",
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

std::string DescribeShield(const NodeSnapshot& node) {
  constexpr EnumArray<model::ShieldReason, std::string_view, 5> kFor = {
      {"", "the pause", "the hold", "a hold that may be about to begin",
       "its pool's longer grace period"}};
  if (node.beyond_shield) {
    const bool ready = node.node->ready() == kube::ConditionStatus::kTrue;
    return fmt::format(
        "No shield can help, as {}. The built-in controller's taints and evictions go on.",
        ready ? "it has no Lease that may be written" : "it is already not Ready");
  }
  if (node.shield == model::ShieldReason::kNone) return "";
  return fmt::format(
      "It is shielded from the built-in controller, for {}. It takes no new pods, and the provider "
      "does not repair it.",
      kFor[node.shield]);
}

std::string DescribeNobodyActs(const ClusterSnapshot& cluster) {
  const int nodes = cluster.built_in.unattended_nodes;
  if (nodes == 0) return "";
  return fmt::format(
      "NOBODY ACTS: {} {} long overdue for a verdict or a change of taints{}. Turn "
      "kube-controller-manager's node-lifecycle-controller and taint-eviction-controller on, or "
      "let this controller act alone.",
      Count(nodes, "node"), nodes == 1 ? "is" : "are",
      cluster.replica.dry_run ? ", and this is only a dry run" : "");
}

std::string DescribeRefusals(const ClusterSnapshot& cluster) {
  constexpr std::array<std::string_view, model::kPermissionNames.size()> kLosses = {
      "to nodes/status, so there is no verdict of ours",
      "of taints, so there is no fence or recovery delay, and a shielded node takes new pods",
      "to pods/status, so there is no withdrawal, verdict or eviction of ours",
      "to node Leases, so no hold, pause or longer grace period holds the built-in controller "
      "back",
      "that delete pods, so there is no eviction.after, evacuation or removal of ours"};
  std::vector<std::string> sentences;
  for (size_t i = 0; i < kLosses.size(); ++i) {
    const std::string& refusal = cluster.built_in.refusals[i];
    if (!refusal.empty()) {
      sentences.push_back(
          fmt::format("The cluster refuses writes {} ({}).", kLosses.at(i), Printable(refusal)));
    }
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

std::string DescribeContradiction(const ClusterSnapshot& cluster) {
  const model::BuiltInSnapshot& built_in = cluster.built_in;
  if (!built_in.contradiction) return "";
  return fmt::format(
      "The built-in controller's last verdict came after {} of silence, but "
      "--built-in-grace-period is {}.{}",
      FormatAge(*built_in.contradiction), FormatAge(built_in.grace_period),
      *built_in.contradiction < built_in.grace_period ? " Shields may come too late: lower it."
                                                      : "");
}

std::string DescribeIgnoredPolicy(const ClusterSnapshot& cluster) {
  const std::vector<std::string>& ignored = cluster.built_in.ignored_policy;
  if (ignored.empty()) return "";
  return fmt::format("Part of the policy is ignored: {}{}.", Printable(ignored.front()),
                     ignored.size() > 1 ? fmt::format("; and {} more", ignored.size() - 1) : "");
}

}  // namespace nlc::api
