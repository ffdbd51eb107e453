// Every check of the simulation. test/sim/README.md says what each fails on.

#ifndef NLC_TEST_SIM_CHECK_LIST_H_
#define NLC_TEST_SIM_CHECK_LIST_H_

#include <array>
#include <string_view>

#include "test/sim/family.h"

namespace nlc::sim {

struct CheckRow {
  std::string_view name;
  // By family: the share of the seeds in which it applies, rounded down from a long run's table.
  std::array<unsigned, kFamilyNames.size()> usual_percent;
};

inline constexpr auto kChecks = std::to_array<CheckRow>({
    // Every request.
    {"hot-loop", {100, 100, 100, 100, 100}},
    {"dry-run", {4, 0, 0, 0, 0}},
    {"leadership", {70, 100, 100, 100, 100}},
    {"early-claim", {30, 60, 60, 60, 50}},
    {"handover", {0, 0, 0, 0, 0}},
    {"invariant", {100, 100, 100, 100, 100}},
    {"stale-plan", {100, 100, 100, 100, 100}},
    {"forecast", {50, 90, 0, 60, 60}},
    // Confirmation.
    {"unconfirmed-verdict", {90, 70, 30, 60, 60}},
    {"unconfirmed-early-verdict", {0, 50, 1, 40, 70}},
    {"unconfirmed-fence", {3, 3, 4, 30, 60}},
    {"unconfirmed-mark", {0, 0, 30, 10, 20}},
    {"unconfirmed-withdrawal", {0, 70, 30, 30, 40}},
    {"unconfirmed-removal", {0, 0, 0, 30, 60}},
    {"unconfirmed-orphan", {0, 10, 7, 4, 3}},
    {"stale-view", {90, 80, 40, 80, 90}},
    {"stale-write", {90, 80, 40, 80, 90}},
    // Nothing too soon.
    {"false-verdict", {90, 70, 30, 60, 60}},
    {"false-early-verdict", {0, 50, 1, 40, 70}},
    {"false-fence", {3, 3, 4, 30, 60}},
    {"false-mark", {0, 0, 30, 10, 20}},
    {"early-removal", {0, 0, 0, 30, 60}},
    {"fresh-grace", {90, 80, 40, 80, 90}},
    {"unjustified-mark", {80, 90, 60, 80, 90}},
    {"early-eviction", {60, 50, 1, 60, 60}},
    {"fence", {3, 3, 4, 30, 60}},
    {"stale-proof", {2, 3, 4, 30, 60}},
    // Only what is ours.
    {"namesake", {90, 90, 60, 90, 90}},
    {"foreign-taint", {100, 100, 60, 90, 90}},
    {"foreign-condition", {0, 9, 4, 4, 5}},
    {"wrong-taint", {70, 80, 4, 70, 80}},
    {"wrong-shield", {0, 0, 50, 10, 10}},
    {"repair", {1, 30, 10, 10, 30}},
    // Pauses, the hold and the zones.
    {"pause", {90, 90, 60, 90, 90}},
    {"hold", {40, 80, 50, 80, 80}},
    {"needless-hold", {7, 9, 10, 8, 7}},
    {"hold-renewed", {3, 6, 1, 3, 4}},
    {"zone-budget", {40, 30, 0, 40, 50}},
    {"zone-brake", {30, 60, 3, 60, 70}},
    // Nothing too late, whatever the faults.
    {"hidden-death", {90, 90, 0, 60, 60}},
    {"hidden-by-outages", {90, 90, 0, 60, 60}},
    {"late-taint", {50, 50, 0, 30, 40}},
    {"late-unready", {30, 0, 0, 5, 0}},
    {"late-eviction", {50, 60, 0, 40, 30}},
    {"kept-by-outages", {50, 60, 0, 40, 30}},
    {"convergence", {30, 90, 100, 90, 100}},
    {"restless", {0, 90, 90, 90, 100}},
    // Never worse than the built-in controller alone.
    {"deleted-sooner", {40, 40, 40, 30, 10}},
    {"marked-sooner", {50, 30, 40, 30, 20}},
    {"dead-pod-longer", {0, 5, 20, 8, 2}},
    {"serving-pod-out", {0, 10, 8, 6, 10}},
    // The evidence for an early step.
    {"unwanted-verdict", {0, 40, 1, 10, 20}},
    {"verdict-without-loss", {0, 40, 1, 10, 20}},
    {"overruled-replica", {0, 40, 1, 10, 20}},
    {"early-mark", {0, 0, 0, 20, 50}},
    {"early-taint", {0, 80, 0, 40, 30}},
    {"unwanted-withdrawal", {0, 60, 30, 30, 40}},
    {"false-withdrawal", {0, 60, 30, 30, 40}},
    {"mass-withdrawal", {0, 5, 3, 2, 2}},
    {"mass-haste", {0, 70, 30, 30, 50}},
    {"last-pod", {0, 60, 30, 30, 40}},
    {"half-of-the-pods", {0, 60, 30, 30, 40}},
    // Dead pods.
    {"dead-pod-ready", {0, 40, 40, 70, 70}},
    {"late-verdict", {0, 90, 90, 90, 90}},
    {"late-early-verdict", {0, 40, 4, 20, 20}},
    {"late-withdrawal", {0, 10, 7, 8, 6}},
    {"late-prompt-withdrawal", {0, 10, 10, 10, 9}},
    {"late-wide-withdrawal", {0, 4, 2, 2, 1}},
    {"late-second-half", {0, 8, 5, 3, 3}},
    {"false-return", {0, 0, 0, 0, 0}},
    // Pods that fail while their machine answers.
    {"kubelet-overruled", {0, 10, 8, 5, 7}},
    {"false-failure", {0, 10, 8, 5, 7}},
    {"shared-failure", {0, 10, 8, 5, 7}},
    {"late-after-hang", {0, 6, 3, 2, 2}},
    {"late-after-shutdown", {0, 5, 2, 1, 2}},
    // Pod networks.
    {"false-pod-network", {0, 9, 4, 4, 5}},
    {"late-pod-network", {0, 9, 7, 5, 6}},
    {"pod-network-stays", {0, 8, 4, 3, 4}},
    {"false-pod-network-eviction", {0, 1, 1, 0, 0}},
    {"late-pod-network-eviction", {0, 0, 0, 0, 0}},
    // The pods of a deleted Node.
    {"false-orphan", {0, 10, 7, 4, 3}},
    {"late-orphan", {0, 6, 3, 1, 1}},
    // Pods that serve.
    {"harmless", {0, 20, 9, 9, 10}},
    {"serving-pod-marked", {0, 40, 0, 10, 20}},
    {"withdrawn-again", {0, 10, 6, 5, 5}},
    {"flapping", {0, 90, 60, 80, 90}},
    {"mark-stays", {0, 10, 8, 10, 20}},
    {"budget-not-asked", {0, 6, 0, 3, 4}},
    // Fences, evictions and removals.
    {"running-machine-fenced", {0, 1, 0, 9, 30}},
    {"late-fence", {0, 0, 0, 20, 4}},
    {"fence-stays", {0, 2, 4, 30, 50}},
    {"late-lone-taint", {0, 20, 0, 10, 9}},
    {"late-lone-eviction", {0, 40, 50, 50, 30}},
    {"false-removal", {0, 0, 0, 30, 60}},
    {"running-pod-removed", {0, 0, 0, 2, 0}},
    {"late-removal", {0, 0, 0, 7, 4}},
    // Fence agents.
    {"unconfirmed-claim", {0, 0, 0, 0, 20}},
    {"unconfirmed-proof", {0, 0, 0, 0, 60}},
    {"early-claim-or-proof", {0, 0, 0, 0, 60}},
    {"unclaimed-power-off", {0, 0, 0, 0, 20}},
    {"unwanted-power-off", {0, 0, 0, 0, 20}},
    {"early-power-off", {0, 0, 0, 0, 9}},
    {"needless-power-off", {0, 0, 0, 0, 20}},
    {"serving-machine-off", {0, 0, 0, 0, 2}},
    {"protected-machine-off", {0, 0, 0, 0, 20}},
    {"two-at-a-time", {0, 0, 0, 0, 4}},
    {"too-many-off", {0, 0, 0, 0, 20}},
    {"faulty-agent-used", {0, 0, 0, 0, 60}},
    {"unnoticed-fault", {0, 0, 0, 0, 40}},
    {"false-proof", {0, 0, 0, 0, 60}},
    {"late-proof", {0, 0, 0, 0, 30}},
    {"late-power-off", {0, 0, 0, 0, 10}},
    // Answers.
    {"false-downtime", {0, 50, 50, 50, 50}},
    {"missed-downtime", {0, 10, 10, 10, 10}},
    // Beside the built-in controller.
    {"fight", {0, 0, 60, 30, 30}},
    {"unmarked-pod", {0, 0, 30, 10, 20}},
    {"hidden-heartbeat", {0, 0, 70, 30, 30}},
    {"broken-shield", {0, 0, 50, 20, 20}},
    {"needless-shield", {0, 0, 50, 10, 10}},
    {"shield-taint", {0, 0, 30, 6, 5}},
    {"fail-open", {0, 0, 60, 20, 20}},
});

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_CHECK_LIST_H_
