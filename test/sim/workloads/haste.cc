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

class Haste final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    if (EndsReadiness(change, Kind::kNode)) CheckVerdict(*change.before, request);
    if (EndsReadiness(change, Kind::kPod)) CheckMark(*change.after, request);
  }
  void OnTime() override {}

 private:
  bool IsEarly(const Object& node, const Request& request) const {
    return request.began < HeardBy(node, request) + facts_.PoolOf(node).grace_period;
  }

  void CheckVerdict(const Object& node, const Request& request) {
    ++coverage_.verdicts;
    if (!IsEarly(node, request)) return;
    ++coverage_.early_verdicts;
    if (!IsProvenOff(node, request)) CheckLeave(node, request);
    CheckEvidence(node, request);
  }

  void CheckMark(const Object& pod, const Request& request) {
    const Object& node = NodeOf(pod);
    const bool withdraws = pod.FindCondition(kube::kReady)->reason == kube::kWithdrawalReason;
    ++(withdraws ? coverage_.withdrawals : coverage_.marks);
    if (facts_.Of(node.name).paused.EverSince(facts_.KnownBy(request)))
      Fail("pause", pod, "was marked in a pause");
    if (!IsEarly(node, request)) return;
    if (withdraws) {
      CheckLeave(node, request);
      CheckWithdrawal(pod, node, request);
    } else if (!IsUnknown(node) && !WasUnknown(node, request)) {
      CheckEvidence(node, request);
    }
    if (IsLastReadyPod(pod, OthersKnownBy(pod, request)) &&
        !HasUrgentProof(node, HeardBy(node, request)))
      Fail("last-pod", pod, "was its workload's last ready pod, and only probes spoke against it");
  }

  // A replica knows of its own marks at once.
  Instant OthersKnownBy(const Object& pod, const Request& request) {
    const Instant known = facts_.KnownBy(request);
    const Instant last_mark = std::exchange(marked_at_[{request.replica, pod.workload}], now());
    return last_mark >= known && !facts_.overall().shaken.on() ? now() + 1ns : known;
  }

  bool WasUnknown(const Object& node, const Request& request) const {
    return truth_.ReadinessSince(node) >= facts_.KnownBy(request);
  }

  // A proof that a replica finds at its start may be old.
  bool IsProvenOff(const Object& node, const Request& request) const {
    return HasUrgentProof(node, HeardBy(node, request)) &&
           facts_.SenderOf(request).started() <= facts_.Of(node.name).proven.began();
  }

  // What forbids anything early, whatever probes show.
  void CheckLeave(const Object& node, const Request& request) const {
    if (facts_.Of(node.name).paused.EverSince(facts_.KnownBy(request)))
      Fail("pause", node, "was judged early in a pause");
    if (IsPlainlyMassFailure(request))
      Fail("mass-haste", node, "was judged early, while the hold's share of the workers was off");
  }

  // For an early verdict.
  void CheckEvidence(const Object& node, const Request& request) const {
    const Instant heard = HeardBy(node, request);
    if (!HasMissedAHeartbeat(node, request))
      Fail("false-verdict", node, "had not missed a heartbeat");
    if (IsProvenOff(node, request)) return;
    const NodeFacts& facts = facts_.Of(node.name);
    if (!settings_.probe_nodes ||
        !facts.paths.at(facts_.SenderOf(request).name()).is_dark.AtAnyTimeSince(heard))
      Fail("false-verdict", node, "was within its grace period, and its machine was not lost");
    for (const auto& process : cluster_.processes()) {
      if (CouldObject(*process, node, heard))
        Fail("overruled-witness", node, "was judged early, but answered " + process->identity());
    }
  }

  bool CouldObject(const Process& process, const Object& node, Instant heard) const {
    const Instant from = heard - facts_.PoolOf(node).grace_period - 75s;
    const NodeFacts& facts = facts_.Of(node.name);
    return process.running() && process.started() < heard && facts.lied_about < from &&
           !facts.paths.at(process.name()).port_is_silent.AtAnyTimeSince(from) &&
           !facts_.overall().shaken.on() && !facts_.overall().proxied.AtAnyTimeSince(from);
  }

  void CheckWithdrawal(const Object& pod, const Object& node, const Request& request) const {
    const Instant heard = HeardBy(node, request);
    const NodeFacts& facts = facts_.Of(node.name);
    std::set<std::string> witnesses;
    for (const auto& [replica, path] : facts.paths) {
      if (path.is_dark.AtAnyTimeSince(heard))
        witnesses.insert(cluster_.replica(replica).place().node);
    }
    for (const auto& [liar, lied] : facts.liars) {
      if (lied >= heard) witnesses.insert(liar);
    }
    if (witnesses.size() < 2)
      Fail("false-withdrawal", pod, "was withdrawn, but its machine was not lost to two places");

    if (IsLostWithItsZone(node, request))
      Fail("mass-withdrawal", pod, "was withdrawn, while another machine was lost too");
  }

  // Another machine of its zone is off and not yet Unknown, and the other zones are well.
  bool IsLostWithItsZone(const Object& node, const Request& request) const {
    if (!facts_.Of(node.name).off.on()) return false;
    const Instant went = facts_.Of(node.name).off.began();
    // A closed port is tried every second, so that loss can be known before any other is suspected.
    if (request.began < went + 4s && !facts_.Of(node.name).listening.AtAnyTimeSince(went - 250ms))
      return false;
    bool has_company = false;
    bool has_witness = false;
    for (const auto& [name, other] : store_.All(Kind::kNode)) {
      if (ZoneOf(*other) == ZoneOf(node)) {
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
    const Spell& off = facts_.Of(node).off;
    return off.EverSince(by) && facts_.WasInPlainView(node, off.began()) &&
           facts_.SenderOf(request).started() < off.began() - 5s;
  }

  bool IsWitness(const std::string& node, Instant since, const Request& request) const {
    return node != facts_.SenderOf(request).place().node && facts_.WasInPlainView(node, since) &&
           !facts_.Of(node).off.AtAnyTimeSince(since - 1min);
  }

  std::map<std::pair<std::string, std::string>, Instant> marked_at_;  // by replica and workload
};

}  // namespace

std::unique_ptr<Checks> CheckHaste(const Scene& scene) { return std::make_unique<Haste>(scene); }

}  // namespace nlc::sim
