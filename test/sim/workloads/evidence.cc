// Nothing happens before the grace period is over, unless there is evidence for it.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"

namespace nlc::sim {

namespace {

class Evidence final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    if (EndsReadiness(change, Kind::kNode) && IsWithinGrace(*change.before, request))
      CheckEarlyVerdict(*change.before, request);
    if (!EndsReadiness(change, Kind::kPod)) return;
    const Object& pod = *change.after;
    const Instant known = OthersKnownBy(pod, request);
    if (!IsWithinGrace(NodeOf(pod), request)) return;
    IsWithdrawn(pod) ? CheckWithdrawal(pod, request, known) : CheckEarlyMark(pod, request);
  }
  void OnTime() override {}

 private:
  // A replica knows of its own marks at once.
  Instant OthersKnownBy(const Object& pod, const Request& request) {
    const Instant known = facts_.KnownBy(request);
    const Instant last_mark = std::exchange(marked_at_[{request.replica, pod.workload}], now());
    return last_mark >= known && !facts_.overall().api_trouble.on() ? now() + 1ns : known;
  }

  // A proof that a replica finds at its start may be old.
  bool IsProvenOff(const Object& node, const Request& request) const {
    return HasUrgentProof(node, HeardBy(node, request)) &&
           facts_.SenderOf(request).started() <= facts_.Of(node.name).proven.began();
  }

  // Whether the replica has not reached the machine for that long, since its last heartbeat.
  bool HasBeenDarkFor(Duration time, const Path& path, const Object& node,
                      const Request& request) const {
    // A probe takes a few seconds to see that the machine is back.
    const Instant lately = facts_.KnownBy(request) - 3s;
    return path.is_dark.AtAnyTimeSince(std::max(HeardBy(node, request), lately)) &&
           After(path.dark_since, time) <= request.began;
  }

  const Path& PathOfSender(const Object& node, const Request& request) const {
    return facts_.Of(node.name).paths.at(facts_.SenderOf(request).name());
  }

  void CheckEarlyVerdict(const Object& node, const Request& request) const {
    if (coverage_.Excuses("verdict-without-loss", IsProvenOff(node, request))) return;
    const Duration wait = facts_.WaitsOf(node).verdict;
    Require("unwanted-verdict", wait != model::kForever, node,
            "was within its grace period, and its pool asks for no early verdict");
    Require("verdict-without-loss",
            HasBeenDarkFor(wait, PathOfSender(node, request), node, request), node,
            "was within its grace period, and its machine had not been lost for long enough");
    Require("overruled-replica", !AnswersAReplica(node, request), node,
            "was judged early, but answered another replica");
    Require("mass-haste", !IsPlainlyMassFailure(request), node,
            "was judged early, while the hold's share of the workers was off");
  }

  // Beside the built-in controller, an early verdict needs every pod marked first.
  void CheckEarlyMark(const Object& pod, const Request& request) const {
    const Object& node = NodeOf(pod);
    const bool goes_with_verdict =
        settings_.companion() && facts_.WaitsOf(node).verdict != model::kForever;
    // After an urgent verdict, the node stays Unknown until its kubelet posts a status.
    const Instant heard =
        IsUnknown(node) ? truth_.LastHeard(node, truth_.ReadinessSince(node) - kNewsTakes) : kNever;
    Require("early-mark",
            goes_with_verdict || HasUrgentProof(node, std::min(heard, HeardBy(node, request))), pod,
            "was marked within its node's grace period, and that was no withdrawal");
    if (!IsUnknown(node) && truth_.ReadinessSince(node) < facts_.KnownBy(request))
      CheckEarlyVerdict(node, request);
  }

  void CheckWithdrawal(const Object& pod, const Request& request, Instant others_known) const {
    const Object& node = NodeOf(pod);
    const Duration wait = facts_.WaitsOf(node).withdrawal;
    Require("unwanted-withdrawal", wait != model::kForever && IsInterchangeable(pod), pod,
            "was withdrawn, but it is not interchangeable, or its pool asks for no withdrawal");
    if (!IsWithdrawnForItsCheck(pod)) CheckLoss(pod, wait, request);
    Require("mass-haste", !IsPlainlyMassFailure(request), pod,
            "was withdrawn, while the hold's share of the workers was off");
    CheckWhatIsLeft(pod, request, others_known);
  }

  void CheckLoss(const Object& pod, Duration wait, const Request& request) const {
    const Object& node = NodeOf(pod);
    const bool lost_to_leader = HasMissedAHeartbeat(node, request) &&
                                !AnswersAReplica(node, request) &&
                                HasBeenDarkFor(wait, PathOfSender(node, request), node, request);
    Require("false-withdrawal", lost_to_leader || IsLostToTwoPlaces(node, wait, request), pod,
            "was withdrawn, but its machine was not lost to two places, or to an unopposed leader");
    if (!IsLostWithItsZone(node, request)) return;
    // Keep-alives are not in step, so one machine can be found lost before any other is late. Its
    // witnesses then show the wider loss, unless some of its zone is in another state.
    const Instant went = facts_.Of(node.name).off.began();
    const bool is_first = request.began < went + 2700ms && !IsAnotherWithdrawnSince(went, node) &&
                          !DidWholeZoneGo(node, went);
    Require("mass-withdrawal", is_first || request.began >= went + 4s, pod,
            "was withdrawn within 4s of its loss, while another machine was lost too");
  }

  bool DidWholeZoneGo(const Object& node, Instant went) const {
    return std::ranges::all_of(store_.All(Kind::kNode), [&](const auto& entry) {
      const NodeFacts& other = facts_.Of(entry.first);
      return ZoneOf(*entry.second) != ZoneOf(node) ||
             (other.off.began() == went && other.listening.until() == went &&
              !IsUnknown(*entry.second) && facts_.WasInPlainView(entry.first, went));
    });
  }

  bool IsAnotherWithdrawnSince(Instant since, const Object& node) const {
    return std::ranges::any_of(store_.All(Kind::kPod), [&](const auto& entry) {
      const Object& pod = *entry.second;
      return pod.node != node.name && IsWithdrawn(pod) && truth_.StoredAt(pod) > since;
    });
  }

  // And to one of them for that long.
  bool IsLostToTwoPlaces(const Object& node, Duration time, const Request& request) const {
    const NodeFacts& facts = facts_.Of(node.name);
    const Instant heard = HeardBy(node, request);
    std::set<std::string> places;
    Instant since = kNever;
    for (const auto& [replica, path] : facts.paths) {
      // What a replica has published stays when it dies.
      if (!path.is_dark.AtAnyTimeSince(heard)) continue;
      places.insert(cluster_.replica(replica).place().node);
      since = std::min(since, path.dark_since);
    }
    for (const auto& [liar, lied] : facts.liars) {
      if (lied < heard) continue;
      places.insert(liar);
      since = std::min(since, heard);
    }
    return places.size() >= 2 && After(since, time) <= request.began;
  }

  bool IsLongLost(const Object& node, const Request& request) const {
    const NodeFacts& facts = facts_.Of(node.name);
    const Duration wait = facts_.WaitsOf(node).second_half;
    if (facts.lied_about >= HeardBy(node, request) && IsLostToTwoPlaces(node, wait, request))
      return true;
    return std::ranges::any_of(facts.paths, [&](const auto& path) {
      return HasBeenDarkFor(wait, path.second, node, request);
    });
  }

  // If the loss proves to be a pause, what is left of the workload must carry its traffic.
  void CheckWhatIsLeft(const Object& pod, const Request& request, Instant known) const {
    int ready = 0;
    int withdrawn = 0;
    int overtaken_by = 0;
    for (const auto& [name, other] : store_.All(Kind::kPod)) {
      if (name != pod.name && (pod.workload.empty() || other->workload != pod.workload)) continue;
      const auto was_ready = [](const Truth::Version& version) {
        return version.object != nullptr && IsReady(*version.object) && !version.object->deleted;
      };
      // A withdrawal that was sent after this one, for a longer loss, can be stored first.
      const bool overtook = IsWithdrawn(*other) && truth_.StoredAt(*other) >= request.began &&
                            IsLongLost(NodeOf(*other), request);
      if (name != pod.name &&
          std::ranges::any_of(truth_.During(Kind::kPod, name, known, now()), was_ready)) {
        ++ready;
      } else if (overtook && name != pod.name) {
        ++overtaken_by;
      } else if (IsWithdrawn(*other) && !other->deleted && IsWithinGrace(NodeOf(*other), request)) {
        ++withdrawn;
      }
    }
    Require("last-pod", ready > 0, pod,
            "was its workload's last ready pod, and only probes spoke against it");
    if (coverage_.Excuses("half-of-the-pods", IsLongLost(NodeOf(pod), request))) return;
    Require("half-of-the-pods", ready + overtaken_by >= withdrawn, pod,
            "was withdrawn for a short loss, which left its workload less than half of its pods");
  }

  bool AnswersAReplica(const Object& node, const Request& request) const {
    return std::ranges::any_of(cluster_.processes(), [&](const auto& process) {
      return CouldObject(*process, node, HeardBy(node, request));
    });
  }

  bool CouldObject(const Process& process, const Object& node, Instant heard) const {
    const Instant from = heard - facts_.PoolOf(node).grace_period - 75s;
    const NodeFacts& facts = facts_.Of(node.name);
    return process.running() && process.started() < heard && facts.lied_about < from &&
           !facts.deleted.AtAnyTimeSince(heard - 1s) &&
           !facts.paths.at(process.name()).port_is_silent.AtAnyTimeSince(from) &&
           !facts_.overall().api_trouble.on() && !facts_.overall().proxied.AtAnyTimeSince(from);
  }

  // Another machine of its zone is off and not yet Unknown, and the other zones are well.
  bool IsLostWithItsZone(const Object& node, const Request& request) const {
    if (!facts_.Of(node.name).off.on()) return false;
    const Instant went = facts_.Of(node.name).off.began();
    bool has_company = false;
    bool has_witness = false;
    for (const auto& [name, other] : store_.All(Kind::kNode)) {
      if (other->labels.contains(kube::kControlPlaneLabel)) {
        if (name == node.name) return false;
      } else if (ZoneOf(*other) == ZoneOf(node)) {
        has_company |=
            name != node.name && !IsUnknown(*other) && WentOffInView(name, went, request);
      } else if (facts_.Of(name).suspect.AtAnyTimeSince(went - 1min)) {
        return false;
      } else {
        has_witness |= IsWitness(name, went, request);
      }
    }
    return has_company && has_witness && WentOffInView(node.name, went, request);
  }

  // The hold's share of every zone has been off for long enough that the sender must have noticed,
  // even if the first witnesses that it asked were off too.
  bool IsPlainlyMassFailure(const Request& request) const {
    const Instant went_by = request.began - 8s;
    std::map<std::string, std::pair<int, int>> zones;  // those that are off, and all
    bool has_witness = false;
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      if (node->labels.contains(kube::kControlPlaneLabel)) continue;
      const bool is_recent = facts_.Of(name).mute.began() > went_by - 20s;
      zones[ZoneOf(*node)].first += is_recent && WentOffInView(name, went_by, request) ? 1 : 0;
      ++zones[ZoneOf(*node)].second;
      has_witness |= IsWitness(name, went_by, request);
    }
    return has_witness && std::ranges::all_of(zones, [](const auto& zone) {
             return zone.second.first * 5 >= zone.second.second * 4;
           });
  }

  bool WentOffInView(const std::string& node, Instant by, const Request& request) const {
    const Stretch& off = facts_.Of(node).off;
    return off.EverSince(by) && facts_.Of(node).gone.began() == off.began() &&
           facts_.WasInPlainView(node, off.began()) &&
           !facts_.Of(node).deleted.AtAnyTimeSince(off.began() - 5s) &&
           facts_.SenderOf(request).started() < off.began() - 5s;
  }

  bool IsWitness(const std::string& node, Instant since, const Request& request) const {
    return node != facts_.SenderOf(request).place().node && facts_.WasInPlainView(node, since) &&
           !facts_.Of(node).gone.AtAnyTimeSince(since - 1min) &&
           !facts_.Of(node).deleted.AtAnyTimeSince(since);
  }

  std::map<std::pair<std::string, std::string>, Instant> marked_at_;  // by replica and workload
};

}  // namespace

std::unique_ptr<Checks> CheckEvidence(const Scene& scene) {
  return std::make_unique<Evidence>(scene);
}

}  // namespace nlc::sim
