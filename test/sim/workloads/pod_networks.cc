// When a pod network counts as down, and its pods leave.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"

namespace nlc::sim {

namespace {

// A network plugin restarts in less.
constexpr Duration kShortestFault = 9s;
// A replica tries a node's pods at least this often.
constexpr Duration kTriedWithin = 10s;
// It may have to try each of a node's pods in turn to find one that answers.
constexpr Duration kPodFoundWithin = 3 * kTriedWithin;

bool HasCondition(const Object& node) { return node.StatusOf(kube::kPodNetworkDown) == "True"; }
bool HasTaint(const Object& node) {
  return node.HasTaint(kube::kPodNetworkDownTaint, kube::kNoSchedule);
}

class PodNetworks final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    if (change.before == nullptr || change.after == nullptr) return;
    const Object& object = *change.after;
    if (request.kind == Kind::kNode && !HasCondition(*change.before) && HasCondition(object))
      CheckCondition(object, request);
    if (request.kind == Kind::kPod && object.deleted != change.before->deleted)
      CheckEviction(object, request);
  }

  void OnTime() override {
    if (!settings_.probe_nodes) return;
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      if (facts_.Of(name).pod_network_down.on()) {
        CheckBrokenNetwork(*node);
      } else if (HasCondition(*node) || HasTaint(*node)) {
        CheckMendedNetwork(*node);
      }
    }
  }

 private:
  // Replicas notice a mend at their next try, and then need a moment to agree.
  bool WasDownLately(const std::string& node, const Request& request) const {
    const Stretch& down = facts_.Of(node).pod_network_down;
    return down.AtAnyTimeSince(facts_.KnownBy(request) - kTriedWithin - 3s);
  }

  void CheckCondition(const Object& node, const Request& request) const {
    // A heartbeat that trouble delays makes a machine that has hung since then seem to run.
    const Stretch& mute = facts_.Of(node.name).mute;
    if (coverage_.Excuses("false-pod-network",
                          mute.on() && truth_.LastTrouble() > mute.began() &&
                              cluster_.machines().machine(node.name).freeze == Freeze::kHung))
      return;
    const Stretch& down = facts_.Of(node.name).pod_network_down;
    // A break that is shorter than the time between two tries may go unseen. The pods of a
    // machine that hung until the fault began have been silent for longer than the fault has
    // lasted.
    const bool lasted =
        std::min(down.until(), request.began) >= After(down.began(), kShortestFault) ||
        down.previous_end() > request.began - 3 * kTriedWithin ||
        (mute.began() < down.began() && mute.AtAnyTimeSince(down.began() - kSlack));
    Require("false-pod-network", WasDownLately(node.name, request) && lasted, node,
            "got the condition, but its pod network had not been down for long enough");
    const auto was_up = [&](const auto& entry) {
      return !facts_.Of(entry.first)
                  .pod_network_down.EverSince(facts_.KnownBy(request) - kTriedWithin - 3s);
    };
    Require("false-pod-network", std::ranges::any_of(store_.All(Kind::kNode), was_up), node,
            "got the condition, but the pod network was down on every node");
  }

  // No failure taint evicts from a node that has been Ready all along.
  void CheckEviction(const Object& pod, const Request& request) const {
    const Object& node = NodeOf(pod);
    if (!IsReady(node) || truth_.ReadinessSince(node) >= ReadBy(request)) return;
    Require("false-pod-network-eviction", WasDownLately(node.name, request), pod,
            "was evicted from a Ready node whose pod network worked");
  }

  void CheckBrokenNetwork(const Object& node) const {
    const Instant broke = facts_.Of(node.name).pod_network_down.began();
    if (!CanBeTold(node, broke, broke - kPodFoundWithin)) return;
    const Instant due = std::max(broke + 20s, After(facts_.FreeSince(node), kSlack));
    coverage_.Require("late-pod-network", (HasCondition(node) && HasTaint(node)) || now() <= due,
                      "node {} was to have the condition and the taint from {} on", node.name,
                      Clock(due));
    const Instant refused =
        cluster_.faults().LastSeen(Fault::kBudgetRefuses, Fault::kBudgetRefuses);
    for (const ObjectRef& pod : store_.PodsOn(node.name)) {
      const Instant asked = truth_.PodNetworkEvictionDue(*pod, node, facts_.PoolOf(node));
      if (asked == kNever || pod->deleted) continue;
      RequireBy(
          After(std::max({asked, facts_.FreeToEvictSince(node), After(refused, 10s)}), kSlack),
          "late-pod-network-eviction", *pod, "evicted");
    }
  }

  // If no replica can tell, as when the node has no pod left, the condition stays for ten minutes.
  void CheckMendedNetwork(const Object& node) const {
    const Process* leader = facts_.leader();
    if (leader == nullptr) return;
    const NodeFacts& facts = facts_.Of(node.name);
    const Instant mended = facts.pod_network_down.until();
    const Instant due =
        CanBeTold(node, mended, mended - kPodFoundWithin)
            ? mended + 12s
            : After(std::max({mended, leader->started(), facts.suspect.until()}), 10min + 15s);
    RequireBy(After(std::max(due, facts_.LedSince()), kSlack), "pod-network-stays", node,
              "rid of the condition and the taint");
  }

  // Whether nothing but this pod network has had trouble since `calm`, and replicas on two other
  // nodes have had a pod here to try, and peers to compare it with.
  bool CanBeTold(const Object& node, Instant changed, Instant calm) const {
    // After two minutes in which no try got through, a replica tries only once a minute.
    const Stretch& own = facts_.Of(node.name).pod_network_down;
    if (own.previous_end() > std::max(After(own.previous_start(), 2min), calm - 1min)) return false;
    const auto is_calm = [&](const auto& entry) {
      const NodeFacts& facts = entry.second;
      if (facts.deleted.EverSince(calm)) return true;
      const Stretch& down = facts.pod_network_down;
      return !facts.suspect.AtAnyTimeSince(calm) && !facts.deleted.AtAnyTimeSince(calm) &&
             facts.listening.EverSince(calm) && !facts.gone.AtAnyTimeSince(calm) &&
             (entry.first == node.name ? down.previous_end() < calm && down.changed() == changed
                                       : !down.AtAnyTimeSince(calm));
    };
    if (!std::ranges::all_of(facts_.nodes(), is_calm) || !facts_.WasInPlainView(node.name, calm))
      return false;
    std::set<std::string> places;
    for (const auto& process : cluster_.processes()) {
      const std::string& place = process->place().node;
      if (process->running() && process->started() < calm && place != node.name &&
          HasPodWithPeer(node, place, calm))
        places.insert(place);
    }
    return places.size() >= 2;
  }

  // And no pod that a replica might try in their place has changed.
  bool HasPodWithPeer(const Object& node, const std::string& place, Instant calm) const {
    std::map<std::string, std::set<bool>> workloads;  // whether each is here, and elsewhere
    for (const auto& [name, pod] : store_.All(Kind::kPod)) {
      const PodFacts& facts = facts_.OfPod(*pod);
      if (facts.hidden.changed() >= calm || facts.shares_address.AtAnyTimeSince(calm) ||
          truth_.StoredAt(*pod) >= calm)
        return false;
      if (pod->probe >= ReadinessProbe::kTcp && !pod->workload.empty() && IsReady(*pod) &&
          !pod->deleted && !facts.hidden.on() && pod->node != place)
        workloads[pod->workload].insert(pod->node == node.name);
    }
    return std::ranges::any_of(workloads,
                               [](const auto& entry) { return entry.second.size() == 2; });
  }
};

}  // namespace

std::unique_ptr<Checks> CheckPodNetworks(const Scene& scene) {
  return std::make_unique<PodNetworks>(scene);
}

}  // namespace nlc::sim
