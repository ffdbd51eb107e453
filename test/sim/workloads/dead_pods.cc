// How long a dead pod stays ready, and its node too.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"

namespace nlc::sim {

namespace {

class DeadPods final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change&, const Request&) override {}

  void OnTime() override {
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      // One that has never posted a status has a grace period of its own.
      if (!facts_.Of(name).mute.on() || node->conditions.empty()) continue;
      if (!IsUnknown(*node)) RequireBy(VerdictDue(*node), "late-verdict", *node, "Unknown");
      for (const ObjectRef& pod : store_.PodsOn(name)) {
        if (!IsReady(*pod) || pod->deleted || facts_.OfPod(*pod).serving.on()) continue;
        upstream_.Covers(*pod) ? CompareWithUpstream(*pod, *node)
                               : RequireBy(std::max(MarkDue(*node), ThresholdReached(*pod)),
                                           "dead-pod-ready", *pod, "unready");
      }
      if (settings_.probe_nodes && IsPlainPowerLoss(*node)) CheckPowerLoss(*node);
    }
  }

 private:
  // The built-in controller takes one sweep to notice a heartbeat, and one to notice the silence.
  Instant SilenceIsNoticed(const Object& node) const {
    const bool theirs = settings_.companion() &&
                        facts_.PoolOf(node).grace_period == settings_.built_in_grace_period;
    return After(facts_.GraceEnds(node), theirs ? 10s : 0s);
  }

  // Beside the built-in controller, evictions follow a verdict, so what stops them stops it too.
  Instant VerdictDue(const Object& node) const {
    return After(
        std::max(SilenceIsNoticed(node),
                 settings_.companion() ? facts_.FreeToEvictSince(node) : facts_.LedSince()),
        kSlack);
  }

  Instant MarkDue(const Object& node) const {
    return After(std::max(SilenceIsNoticed(node), facts_.FreeSince(node)), kSlack);
  }

  // A pod that was kept leaves within 5s of its failure threshold. A proxy passes every check until
  // it is found out.
  Instant ThresholdReached(const Object& pod) const {
    const Stretch& proxied = facts_.overall().proxied;
    const PodFacts& facts = facts_.OfPod(pod);
    Instant died = std::max({facts.serving.until(), truth_.CreatedAt(pod),
                             std::min(proxied.until(), After(proxied.began(), 1min))});
    // So does the heir to its address, to a replica that started after the heir's Pod had gone.
    const Process* leader = facts_.leader();
    if (leader != nullptr && settings_.probe_nodes && facts.shares_address.until() != kLongAgo &&
        facts.shares_address.until() < leader->started())
      died = std::max(died, facts.paths.at(leader->name()).passes.until());
    return After(died, kFailureThreshold * kReadinessPeriod + 5s);
  }

  void CompareWithUpstream(const Object& pod, const Object& node) const {
    const Instant out = upstream_.UsuallyOutSince(pod);
    if (out == kNever) return;
    // The twin's controller is never restarted, paused or held.
    // The twin may also have deleted a pod that we kept, and whose node has been heard since.
    const bool was_hindered = truth_.LastHeard(node, now()) >= out ||
                              facts_.FreeSince(node) > out ||
                              facts_.leader()->started() > truth_.LastHeard(node, out);
    // The one that we run beside sweeps at other times than the twin's.
    const Instant due =
        was_hindered ? MarkDue(node) : out + (settings_.companion() ? 5s : 0s) + kSlack;
    RequireBy(std::max(due, ThresholdReached(pod)), "dead-pod-longer", pod,
              "unready, as under the built-in controller alone,");
  }

  // The machine was well until its power went, and all else that probes depend on has stayed as it
  // was, or has lost power at the same moment.
  bool IsPlainPowerLoss(const Object& node) const {
    const NodeFacts& facts = facts_.Of(node.name);
    const Instant went = facts.off.began();
    const Process* leader = facts_.leader();
    if (!facts.off.on() || facts.gone.began() != went || facts.mute.began() != went ||
        facts.deleted.AtAnyTimeSince(went - 5s) || leader == nullptr ||
        !facts_.WasInPlainView(node.name, went))
      return false;
    return Watches(*leader, node) &&
           std::ranges::all_of(store_.All(Kind::kNode), [&](const auto& entry) {
             const NodeFacts& other = facts_.Of(entry.first);
             return (other.gone.changed() == went || other.gone.changed() < went - 15s) &&
                    !other.obscure.AtAnyTimeSince(went - 5s);
           });
  }

  // Whether it ran before the power went, and has another worker for a witness.
  bool Watches(const Process& replica, const Object& node) const {
    return replica.running() && replica.started() < facts_.Of(node.name).off.began() - 5s &&
           std::ranges::any_of(
               store_.All(Kind::kNode),
               [&](const auto& entry) {
                 const Instant went = facts_.Of(node.name).off.began();
                 const NodeFacts& other = facts_.Of(entry.first);
                 const bool survives =
                     went > other.gone.until() && went - 5s > other.deleted.until();
                 const bool is_asked_first = ZoneOf(*entry.second) != ZoneOf(node) ||
                                             facts_.IsOnlySuspect(node.name, now());
                 return survives && is_asked_first && entry.first != replica.place().node &&
                        !entry.second->labels.contains(kube::kControlPlaneLabel);
               });
  }

  void CheckPowerLoss(const Object& node) {
    const Instant went = facts_.Of(node.name).off.began();
    const Instant free = After(facts_.FreeSince(node), kSlack);
    std::set<std::string> places;
    for (const auto& process : cluster_.processes()) {
      if (Watches(*process, node)) places.insert(process->place().node);
    }
    const bool is_alone = facts_.IsOnlySuspect(node.name, went);
    // The heir to a pod's address can answer a try that is under way, so the loss begins anew.
    Instant dark = went;
    for (const ObjectRef& pod : store_.PodsOn(node.name))
      dark = std::max(dark, facts_.OfPod(*pod).shares_address.began());
    const bool is_prompt = dark == went && WasPrompt(facts_.Of(node.name));
    const Circumstances::Waits waits = facts_.WaitsOf(node);
    // Just before a sample, so that the sample at 2.5s already judges.
    const Instant lost = dark + (is_prompt ? 2499ms : 5s);
    // After several silences, a kubelet's pace seems slow.
    const Duration pace = truth_.Pace(node, facts_.leader()->started());
    const Instant missed =
        std::max(went + 17s, truth_.LastHeard(node, now()) + pace * 5 / 4 + kSlack);
    // In a wide loss, the first witnesses that a replica asks may be gone too.
    const Instant found = lost + (is_alone ? 0s : 3500ms);
    const Instant confirmed = places.size() < 2 ? missed : found;
    Check bound = "late-withdrawal";
    if (is_prompt && places.size() >= 2)
      bound = is_alone ? Check("late-prompt-withdrawal") : Check("late-wide-withdrawal");

    Instant pods_written = kLongAgo;
    for (const ObjectRef& pod : store_.PodsOn(node.name)) {
      pods_written = std::max(pods_written, truth_.StoredAt(*pod));
      if (!IsReady(*pod) || pod->deleted) continue;
      had_a_ready_pod_[node.name] = now();
      if (waits.withdrawal == model::kForever || !IsInterchangeable(*pod)) continue;
      const Instant due = std::max({After(found, waits.withdrawal), confirmed, free});
      if (HasHalfElsewhere(*pod, went)) {
        const auto needed = was_needed_.find(pod->uid);
        RequireBy(needed != was_needed_.end() ? std::max(due, needed->second + kSlack) : due, bound,
                  *pod, "unready");
      } else {
        was_needed_[pod->uid] = now();
        RequireBy(std::max({due, After(found, waits.second_half), After(SpareSince(*pod), kSlack)}),
                  "late-second-half", *pod, "unready");
      }
    }
    if (IsUnknown(node) || waits.verdict == model::kForever) return;
    // Beside the built-in controller, the verdict waits for the last pod to be marked.
    const Instant unhindered =
        settings_.companion()
            ? std::max({facts_.FreeToEvictSince(node), had_a_ready_pod_[node.name], pods_written})
            : kLongAgo;
    RequireBy(std::max({After(found, waits.verdict), missed, free, After(unhindered, kSlack)}),
              "late-early-verdict", node, "Unknown");
  }

  // Whether no replica's connection to the machine had been new or late shortly before it went.
  bool WasPrompt(const NodeFacts& node) const {
    const Instant went = node.off.began();
    const auto was_prompt = [&](const auto& path) {
      return path.second.port_is_silent.previous_end() < went - 35s;
    };
    return node.listening.until() == went && node.listening.began() < went - 5s &&
           node.deleted.until() < went - 5s && !facts_.overall().lossy.AtAnyTimeSince(went - 35s) &&
           std::ranges::all_of(node.paths, was_prompt);
  }

  // Since when another pod of its workload has been ready.
  Instant SpareSince(const Object& pod) const {
    Instant since = kNever;
    for (const auto& [name, other] : store_.All(Kind::kPod)) {
      if (name != pod.name && !pod.workload.empty() && other->workload == pod.workload &&
          IsReady(*other) && !other->deleted)
        since = std::min(since, truth_.StoredAt(*other));
    }
    return since;
  }

  std::map<std::string, Instant> had_a_ready_pod_;  // by node; that pod may have been deleted since
  std::map<std::string, Instant> was_needed_;       // by uid, for half of its workload
};

}  // namespace

std::unique_ptr<Checks> CheckDeadPods(const Scene& scene) {
  return std::make_unique<DeadPods>(scene);
}

}  // namespace nlc::sim
