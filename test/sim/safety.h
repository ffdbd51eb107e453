// What must never happen, checked as each request is sent and as each write is stored. A breach
// throws a Violation.

#ifndef NLC_TEST_SIM_SAFETY_H_
#define NLC_TEST_SIM_SAFETY_H_

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "test/sim/cluster.h"
#include "test/sim/coverage.h"
#include "test/sim/mass_silence.h"
#include "test/sim/truth.h"
#include "test/sim/wire_log.h"

namespace nlc::sim {

class Safety final : private Wiretap {
 public:
  Safety(Cluster& cluster, const Truth& truth, const MassSilence& silence, Coverage& coverage);

  // Call it often. It notes the proofs that every replica has seen a running machine outlive.
  void NoteStaleProofs(const model::Policy* policy);

 private:
  struct Turn {
    Instant began;
    std::string replica;
    std::string node;
  };
  struct Traffic {
    Instant since = kLongAgo;
    int requests = 0;
  };
  // The checks that fail if a write lacks a read of the Lease, or if that read came too soon.
  struct SilenceChecks {
    Check unconfirmed;
    Check too_soon;
  };

  // In safety.cc: every request, and what several kinds of write need.
  void OnSent(const Request& request) override;
  void OnAnswered(const Request& request, const Answer& answer) override;
  void OnStored(const Change& change, const Request& request);
  void CheckRate(const Request& request);
  void CheckLeadership(const Request& request);
  void CheckClaim(const Change& change, const Request& request);
  void CheckSilence(const Object& node, Duration silence, const Request& request,
                    SilenceChecks checks);
  void CheckClusterPause(Stops stops, const Request& request);
  void CheckHold(const std::string& node, const Request& request, bool waits_for_question);
  // The shortest silence that any evidence could make enough. The checks in workloads/ judge
  // whether there was such evidence.
  Duration LeastSilence(const Object& node, const Request& request, bool probes_count) const;
  bool HasUrgentProof(const Object& node, const Request& request) const;
  Duration OutagesJudgedBy(Duration pool_grace, const WireLog& wire_log) const;
  WireLog& WireLogOf(const Request& request);

  // In safety_nodes.cc: Nodes and their Leases.
  void CheckVerdict(const Object& node, const Request& request);
  void CheckPodNetwork(const Object& before, const Object& after, const Request& request);
  void CheckShield(const Object& before, const Object& after, const Request& request);
  void CheckFence(const Object& node, const Request& request);
  void CheckTaints(const Object& before, const Object& after, const Request& request);
  void CheckClaimToSwitchOff(const Object& node, const Request& request);
  void CheckTurn(const Object& node, const Request& request);
  // Whether something had been true of the nodes for long enough that the replica must have known.
  bool IsPlainToSee(const Request& request, const std::function<bool(const Census&)>& holds) const;

  // In safety_pods.cc.
  void CheckPodWrite(const Object& before, const Object* after, const Request& request);
  void CheckMark(const Object& pod, const Request& request);
  void CheckWithdrawal(const Object& pod, const Request& request);
  void CheckRestoration(const Object& pod, const Object& after, const Request& request);
  void CheckEviction(const Object& pod, const Request& request);
  void CheckRemoval(const Object& pod, const Request& request);
  void CheckOrphan(const Object& pod, const Request& request);
  // The versions of a pod's node from the replica's last consistent view until the write began.
  std::span<const Truth::Version> RecentViews(const Object& pod, const Request& request,
                                              Check check);
  // The same, without those that are paused or gone. Fails if that leaves none.
  std::vector<const Object*> UnpausedViews(const Object& pod, Stops stops, const Request& request,
                                           Check check);
  // When this taint asks for the pod's eviction, or kNever.
  Instant TaintEvictsAt(const Object& pod, const Object& node, const Taint& taint,
                        const Request& request);
  // The same for a pod network that is down.
  Instant PodNetworkEvictsAt(const Object& pod, const Object& node, const Request& request);
  // The same, after the wait for a budget and the grace period that follows an outage.
  Instant EvictionAllowedAt(const Object& node, Instant due, bool is_ours, const Request& request);
  Duration LongestGraceOf(const std::string& node, const Request& request) const;

  // `but` says what was wrong, if the check does not hold.
  template <typename... Args>
  void Require(Check check, bool holds, const Request& request, fmt::format_string<Args...> but,
               Args&&... args) {
    if (!coverage_.Judge(check, holds))
      Fail(check, request, fmt::format(but, std::forward<Args>(args)...));
  }
  [[noreturn]] static void Fail(Check check, const Request& request, std::string_view but);

  Cluster& cluster_;
  const Truth& truth_;
  const MassSilence& silence_;
  const controller::Settings& settings_;
  std::map<std::string, WireLog> wire_logs_;
  std::map<std::string, Instant> lead_lapses_;
  std::map<std::string, Traffic> traffic_;
  std::map<std::string, Turn> last_turns_;  // by zone
  std::set<std::tuple<std::string, std::string, Instant>>
      stale_proofs_;  // uid, proof and since when
  Coverage& coverage_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_SAFETY_H_
