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

    const auto others = std::ranges::count_if(store_.All(Kind::kNode), [&](const auto& entry) {
      return entry.first != node.name && !IsUnknown(*entry.second) &&
             IsPlainlyOff(entry.first, request);
    });
    if (others > 0 && facts.off.on() && facts_.WasInPlainView(node.name, facts.off.began()))
      Fail("mass-withdrawal", pod, "was withdrawn, while another machine was lost too");
  }

  // Whether the sender has had the time and the view to notice that.
  bool IsPlainlyOff(const std::string& node, const Request& request) const {
    const Spell& off = facts_.Of(node).off;
    return off.EverSince(request.began - 3500ms) && facts_.WasInPlainView(node, off.began()) &&
           facts_.SenderOf(request).started() < off.began() - 5s;
  }

  bool IsPlainlyMassFailure(const Request& request) const {
    std::map<std::string, std::pair<int, int>> zones;  // those that are beyond doubt, and all
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      const Duration silence = request.began - std::max(truth_.LastHeard(*node, now()),
                                                        facts_.SenderOf(request).started());
      const bool silent =
          silence > std::max<Duration>(facts_.PoolOf(*node).grace_period / 2, 13s) + 1s &&
          silence < facts_.PoolOf(*node).grace_period && !IsUnknown(*node);
      zones[ZoneOf(*node)].first += silent ? 1 : 0;
      ++zones[ZoneOf(*node)].second;
    }
    return !facts_.overall().shaken.on() && std::ranges::all_of(zones, [](const auto& zone) {
      return zone.second.first * 5 >= zone.second.second * 4;
    });
  }

  std::map<std::pair<std::string, std::string>, Instant> marked_at_;  // by replica and workload
};

}  // namespace

std::unique_ptr<Checks> CheckHaste(const Scene& scene) { return std::make_unique<Haste>(scene); }

}  // namespace nlc::sim
