// What must never happen, checked as each request is sent and as each write is stored. A breach
// throws a Violation.

#ifndef NLC_TEST_SIM_SAFETY_H_
#define NLC_TEST_SIM_SAFETY_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include "test/sim/cluster.h"
#include "test/sim/coverage.h"
#include "test/sim/mass_silence.h"
#include "test/sim/truth.h"
#include "test/sim/witness.h"

namespace nlc::sim {

class Safety final : private Wiretap {
 public:
  // `truth` must have been made first, so that it hears of each write before this does.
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

  void OnSent(const Request& request) override;
  void OnAnswered(const Request& request, const Answer& answer) override;
  void OnStored(const Change& change, const Request& request);

  void CheckRate(const Request& request);
  void CheckLeadership(const Request& request);
  void CheckClaim(const Change& change, const Request& request);
  void CheckVerdict(const Object& node, const Request& request);
  void CheckSilence(const Object& node, Duration grace, const Request& request,
                    std::string_view what);
  void CheckFence(const Object& node, const Request& request);
  void CheckTaints(const Object& before, const Object& after, const Request& request);
  void CheckTurn(const Object& node, const Request& request);
  void CheckPodWrite(const Object& before, const Object& after, const Request& request);
  void CheckEviction(const Object& pod, const Request& request);
  void CheckClusterPause(const Request& request);
  void CheckHold(const std::string& node, const Request& request);

  // Whether something had been true of the nodes for long enough that the replica must have known.
  bool IsPlainToSee(const Request& request, const std::function<bool(const Census&)>& holds) const;
  // The versions of a pod's node from the replica's last consistent view until the write began.
  std::span<const Truth::Version> RecentViews(const Object& pod, const Request& request);
  // The earliest that this taint lets the pod be evicted, or kNever.
  Instant EvictionDue(const Object& pod, const Object& node, const Taint& taint,
                      const Request& request);
  Duration OutagesJudgedBy(Duration pool_grace, const Witness& witness) const;
  Duration LongestGraceOf(const std::string& node, const Request& request) const;
  Witness& WitnessOf(const Request& request);

  Cluster& cluster_;
  const Truth& truth_;
  const MassSilence& silence_;
  const controller::Settings& settings_;
  std::map<std::string, Witness> witnesses_;
  std::map<std::string, Instant> lead_lapses_;
  std::map<std::string, Traffic> traffic_;
  std::map<std::string, Turn> last_turns_;  // by zone
  std::set<std::tuple<std::string, std::string, Instant>>
      stale_proofs_;  // uid, proof and since when
  Coverage& coverage_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_SAFETY_H_
