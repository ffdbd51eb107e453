// What a replica's write to a Pod must never do.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "kube/objects/names.h"
#include "test/sim/safety.h"

namespace nlc::sim {

void Safety::CheckPodWrite(const Object& before, const Object* after, const Request& request) {
  Require("namesake", WireLogOf(request).HasSeen(before.uid), request, "it had never seen it");
  if (after == nullptr || after->phase != before.phase || after->removed != before.removed)
    return CheckRemoval(before, request);
  if (before.StatusOf(kube::kReady) == after->StatusOf(kube::kReady))
    return CheckEviction(before, request);
  if (after->StatusOf(kube::kReady) == "True") return CheckRestoration(before, *after, request);
  IsWithdrawn(*after) ? CheckWithdrawal(before, request) : CheckMark(before, request);
}

void Safety::CheckMark(const Object& pod, const Request& request) {
  const std::vector<const Object*> views =
      UnpausedViews(pod, Stops::kEverything, request, "stale-view");
  const bool after_verdict = std::ranges::any_of(
      views, [](const Object* node) { return node->StatusOf(kube::kReady) == "Unknown"; });
  Require("unjustified-mark", after_verdict || settings_.companion(), request,
          "its node was not Unknown");
  // Beside the built-in controller, pods are marked just before our verdict.
  if (!after_verdict) {
    const auto least = [&](const Object* node) {
      return LeastSilence(*node, request, /*probes_count=*/true);
    };
    const Object* node = std::ranges::min(views, {}, least);
    CheckSilence(*node, least(node), request, {"unconfirmed-mark", "false-mark"});
  }
  CheckHold(pod.node, request, /*waits_for_question=*/true);
}

void Safety::CheckWithdrawal(const Object& pod, const Request& request) {
  UnpausedViews(pod, Stops::kEverything, request, "unconfirmed-withdrawal");
  Require("unjustified-mark", settings_.probe_nodes, request, "probes are off");
  CheckHold(pod.node, request, /*waits_for_question=*/false);
}

void Safety::CheckRestoration(const Object& pod, const Object& after, const Request& request) {
  Require("repair", pod.GatesAreTrue() && pod.StatusOf(kube::kContainersReady) == "True", request,
          "a readiness gate or a container was not ready");
  // The checks in workloads/ judge whether probes had shown that the pod runs.
  const bool returns = after.FindCondition(kube::kReady)->reason == kube::kReturnReason;
  if (!HasOurMark(pod) || !(returns ? settings_.probe_nodes : settings_.repair_pod_readiness))
    Fail("repair", request, "that mark was not for it to undo");
  if (returns) return;
  const auto is_ready = [](const Truth::Version& view) {
    return view.object != nullptr && view.object->StatusOf(kube::kReady) == "True";
  };
  if (std::ranges::none_of(RecentViews(pod, request, "stale-view"), is_ready))
    Fail("repair", request, "its node was not Ready");
}

void Safety::CheckEviction(const Object& pod, const Request& request) {
  // An Eviction cannot carry a version, so it may miss an edit that the pod watch has not shown.
  std::vector<const Object*> pods = {&pod};
  if (request.subresource == "eviction") {
    const Instant from = truth_.IsCalm() ? request.began - kNewsTakes : kStart;
    for (const auto& version : truth_.During(Kind::kPod, pod.name, from, request.began)) {
      if (version.object != nullptr && version.object->uid == pod.uid)
        pods.push_back(version.object.get());
    }
  }
  Instant ours = kNever;
  Instant foreign = kNever;
  for (const Object* node : UnpausedViews(pod, Stops::kEvictions, request, "stale-view")) {
    for (const Object* version : pods) {
      for (const Taint& taint : node->taints) {
        Instant& due = IsForeign(taint) ? foreign : ours;
        due = std::min(due, TaintEvictsAt(*version, *node, taint, request));
      }
      ours = std::min(ours, EvictionAllowedAt(*node, truth_.EvacuationDue(*version, *node),
                                              /*is_ours=*/true, request));
      ours = std::min(ours, PodNetworkEvictsAt(*version, *node, request));
    }
  }
  const Instant due = std::min(ours, foreign);
  Require("early-eviction", due <= request.began, request, "it was due at {}", Clock(due));
  if (foreign > request.began) CheckHold(pod.node, request, /*waits_for_question=*/true);
}

Instant Safety::TaintEvictsAt(const Object& pod, const Object& node, const Taint& taint,
                              const Request& request) {
  const model::Pool pool = truth_.PoolOf(node, request.policy.get());
  const Instant due = truth_.EvictionDue(pod, node, taint, pool);
  const Instant allowed = EvictionAllowedAt(node, due, !IsForeign(taint), request);
  const WireLog& wire_log = WireLogOf(request);
  // Time under the other failure taint may not count, if the pod tolerates that one for longer.
  Taint former = taint;
  former.key = taint.key == kube::kNotReadyTaint ? kube::kUnreachableTaint : kube::kNotReadyTaint;
  const bool swapped =
      IsFailureTaint(taint) && node.annotations.contains(kube::kTaintedSinceAnnotation);
  const Instant ran_out =
      swapped ? std::max(due, truth_.EvictionDue(pod, node, former, pool)) : due;
  // Stamps are cut to whole seconds, and a clock that is wrong makes them later still. A pod that
  // a lagging list left out gets its whole toleration again instead.
  const bool ran_out_before_start =
      !IsForeign(taint) && truth_.disturbances().clocks_are_right && taint.added &&
      wire_log.FoundInList(pod.uid) &&
      After(ran_out, 2s + settings_.grace_period / 4) < wire_log.started();
  return std::max(allowed,
                  ran_out_before_start ? wire_log.started() + pool.grace_period : kLongAgo);
}

Instant Safety::PodNetworkEvictsAt(const Object& pod, const Object& node, const Request& request) {
  if (request.subresource != "eviction") return kNever;
  const model::Pool pool = truth_.PoolOf(node, request.policy.get());
  return EvictionAllowedAt(node, truth_.PodNetworkEvictionDue(pod, node, pool), /*is_ours=*/true,
                           request);
}

Instant Safety::EvictionAllowedAt(const Object& node, Instant due, bool is_ours,
                                  const Request& request) {
  if (due == kNever) return kNever;
  const model::Pool pool = truth_.PoolOf(node, request.policy.get());
  const bool fenced = node.HasTaint(kube::kOutOfServiceTaint, kube::kNoExecute) &&
                      node.StatusOf(kube::kReady) != "True";
  const bool must_ask_budget =
      pool.eviction == model::EvictionMode::kEvict && request.subresource != "eviction" && !fenced;
  const Instant allowed =
      must_ask_budget ? After(due, pool.max_eviction_wait.value_or(Duration::max())) : due;
  if (!is_ours) return allowed;
  const WireLog& wire_log = WireLogOf(request);
  const Duration judged_by = OutagesJudgedBy(pool.grace_period, wire_log);
  // Outages do not put an eviction off for ever.
  if (wire_log.Uptime(due, request.began, judged_by) >= 2 * pool.grace_period) return allowed;
  return std::max(allowed,
                  After(wire_log.OutageEnded(request.began, judged_by), pool.grace_period));
}

// The checks in workloads/ judge whether its pool and its owner allow it.
void Safety::CheckRemoval(const Object& pod, const Request& request) {
  const std::optional<WireLog::Read> read = WireLogOf(request).RecentRead(
      Kind::kNode, pod.node, request, LongestGraceOf(pod.node, request));
  if (read && !read->found) return CheckOrphan(pod, request);
  const Object& node = *UnpausedViews(pod, Stops::kEvictions, request, "stale-view").front();
  const Duration silence = std::ranges::any_of(node.taints, IsOurFence)
                               ? LeastSilence(node, request, /*probes_count=*/false)
                               : truth_.GraceOf(node, request.policy.get());
  CheckSilence(node, silence, request, {"unconfirmed-removal", "early-removal"});
  CheckHold(pod.node, request, /*waits_for_question=*/true);
}

// A consistent read has found no Node. The checks in workloads/ judge whether its machine was lost.
void Safety::CheckOrphan(const Object& pod, const Request& request) {
  RecentViews(pod, request, "stale-view");
  const std::optional<WireLog::Read> read = WireLogOf(request).RecentRead(
      Kind::kLease, pod.node, request, LongestGraceOf(pod.node, request));
  Require("unconfirmed-orphan", read.has_value(), request, "it had no recent read of the Lease");
  CheckClusterPause(Stops::kEvictions, request);
}

std::vector<const Object*> Safety::UnpausedViews(const Object& pod, Stops stops,
                                                 const Request& request, Check check) {
  std::vector<const Object*> views;
  for (const Truth::Version& view : RecentViews(pod, request, check)) {
    if (view.object != nullptr && !IsPaused(view.object.get(), request.began, stops))
      views.push_back(view.object.get());
  }
  Require("pause", !views.empty(), request, "its node was paused, or gone");
  CheckClusterPause(stops, request);
  return views;
}

std::span<const Truth::Version> Safety::RecentViews(const Object& pod, const Request& request,
                                                    Check check) {
  const WireLog& wire_log = WireLogOf(request);
  const Duration longest = LongestGraceOf(pod.node, request);
  const std::optional<WireLog::Read> read =
      wire_log.RecentRead(Kind::kNode, pod.node, request, longest);
  Require(check, read.has_value(), request, "it had no recent view of {}", pod.node);
  const Instant ended = wire_log.OutageEnded(request.began, OutagesJudgedBy(longest, wire_log));
  if (read->began < ended) {
    Fail(check, request,
         fmt::format("its view was from before an outage ended at {}", Clock(ended)));
  }
  return truth_.During(Kind::kNode, pod.node, read->began, request.began);
}

// The replica may know of any pool that the node has been in.
Duration Safety::LongestGraceOf(const std::string& node, const Request& request) const {
  Duration longest = 0s;
  for (const Truth::Version& version : truth_.During(Kind::kNode, node, kStart, request.began)) {
    if (version.object != nullptr) {
      longest =
          std::max(longest, truth_.PoolOf(*version.object, request.policy.get()).grace_period);
    }
  }
  return longest;
}

}  // namespace nlc::sim
