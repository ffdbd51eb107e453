// Every check of the simulation. docs/reliability.md says what each fails on.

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
    {"hot-loop", {100, 100, 100, 100}},
    {"dry-run", {4, 0, 0, 0}},
    {"leadership", {70, 100, 100, 100}},
    {"early-claim", {30, 60, 60, 60}},
    {"handover", {0, 0, 0, 0}},
    {"invariant", {100, 100, 100, 100}},
    {"stale-plan", {100, 100, 100, 100}},
    {"forecast", {50, 90, 0, 60}},
    // Confirmation.
    {"unconfirmed-verdict", {90, 70, 30, 60}},
    {"unconfirmed-early-verdict", {0, 50, 1, 40}},
    {"unconfirmed-fence", {3, 3, 4, 30}},
    {"unconfirmed-mark", {0, 0, 30, 10}},
    {"unconfirmed-withdrawal", {0, 70, 30, 30}},
    {"unconfirmed-removal", {0, 0, 0, 30}},
    {"unconfirmed-orphan", {0, 10, 7, 4}},
    {"stale-view", {90, 80, 40, 80}},
    {"stale-write", {90, 80, 40, 80}},
    // Nothing too soon.
    {"false-verdict", {90, 70, 30, 60}},
    {"false-early-verdict", {0, 50, 1, 40}},
    {"false-fence", {3, 3, 4, 30}},
    {"false-mark", {0, 0, 30, 10}},
    {"early-removal", {0, 0, 0, 30}},
    {"fresh-grace", {90, 80, 40, 80}},
    {"unjustified-mark", {80, 90, 60, 80}},
    {"early-eviction", {60, 50, 1, 60}},
    {"fence", {3, 3, 4, 30}},
    {"stale-proof", {2, 3, 4, 30}},
    // Only what is ours.
    {"namesake", {90, 90, 60, 90}},
    {"foreign-taint", {100, 100, 60, 90}},
    {"foreign-condition", {0, 9, 4, 4}},
    {"wrong-taint", {70, 80, 4, 70}},
    {"wrong-shield", {0, 0, 50, 10}},
    {"repair", {1, 30, 10, 10}},
    // Pauses, the hold and the zones.
    {"pause", {90, 90, 60, 90}},
    {"hold", {40, 80, 50, 80}},
    {"needless-hold", {7, 9, 10, 8}},
    {"hold-renewed", {3, 6, 1, 3}},
    {"zone-budget", {40, 30, 0, 40}},
    {"zone-brake", {30, 60, 3, 60}},
    // Nothing too late, whatever the faults.
    {"hidden-death", {90, 90, 0, 60}},
    {"hidden-by-outages", {90, 90, 0, 60}},
    {"late-taint", {50, 50, 0, 30}},
    {"late-unready", {30, 0, 0, 5}},
    {"late-eviction", {50, 60, 0, 40}},
    {"kept-by-outages", {50, 60, 0, 40}},
    {"convergence", {30, 90, 100, 90}},
    {"restless", {0, 90, 90, 90}},
    // Never worse than the built-in controller alone.
    {"deleted-sooner", {40, 40, 40, 30}},
    {"marked-sooner", {50, 30, 40, 30}},
    {"dead-pod-longer", {0, 5, 20, 8}},
    {"serving-pod-out", {0, 10, 8, 6}},
    // The evidence for an early step.
    {"unwanted-verdict", {0, 40, 1, 10}},
    {"verdict-without-loss", {0, 40, 1, 10}},
    {"overruled-replica", {0, 40, 1, 10}},
    {"early-mark", {0, 0, 0, 20}},
    {"early-taint", {0, 80, 0, 40}},
    {"unwanted-withdrawal", {0, 60, 30, 30}},
    {"false-withdrawal", {0, 60, 30, 30}},
    {"mass-withdrawal", {0, 5, 3, 2}},
    {"mass-haste", {0, 70, 30, 30}},
    {"last-pod", {0, 60, 30, 30}},
    {"half-of-the-pods", {0, 60, 30, 30}},
    // Dead pods.
    {"dead-pod-ready", {0, 40, 40, 70}},
    {"late-verdict", {0, 90, 90, 90}},
    {"late-early-verdict", {0, 40, 4, 20}},
    {"late-withdrawal", {0, 10, 7, 8}},
    {"late-prompt-withdrawal", {0, 10, 10, 10}},
    {"late-wide-withdrawal", {0, 4, 2, 2}},
    {"late-second-half", {0, 8, 5, 3}},
    {"false-return", {0, 0, 0, 0}},
    // Pods that fail while their machine answers.
    {"kubelet-overruled", {0, 10, 8, 5}},
    {"false-failure", {0, 10, 8, 5}},
    {"shared-failure", {0, 10, 8, 5}},
    {"late-after-hang", {0, 6, 3, 2}},
    {"late-after-shutdown", {0, 5, 2, 1}},
    // Pod networks.
    {"false-pod-network", {0, 9, 4, 4}},
    {"late-pod-network", {0, 9, 7, 5}},
    {"pod-network-stays", {0, 8, 4, 3}},
    {"false-pod-network-eviction", {0, 1, 1, 0}},
    {"late-pod-network-eviction", {0, 0, 0, 0}},
    // The pods of a deleted Node.
    {"false-orphan", {0, 10, 7, 4}},
    {"late-orphan", {0, 6, 3, 1}},
    // Pods that serve.
    {"harmless", {0, 20, 9, 9}},
    {"serving-pod-marked", {0, 40, 0, 10}},
    {"withdrawn-again", {0, 10, 6, 5}},
    {"flapping", {0, 90, 60, 80}},
    {"mark-stays", {0, 10, 8, 10}},
    {"budget-not-asked", {0, 6, 0, 3}},
    // Fences, evictions and removals.
    {"running-machine-fenced", {0, 1, 0, 9}},
    {"late-fence", {0, 0, 0, 20}},
    {"fence-stays", {0, 2, 4, 30}},
    {"late-lone-taint", {0, 20, 0, 10}},
    {"late-lone-eviction", {0, 40, 50, 50}},
    {"false-removal", {0, 0, 0, 30}},
    {"running-pod-removed", {0, 0, 0, 2}},
    {"late-removal", {0, 0, 0, 7}},
    // Answers.
    {"false-downtime", {0, 50, 50, 50}},
    {"missed-downtime", {0, 10, 10, 10}},
    // Beside the built-in controller.
    {"fight", {0, 0, 60, 30}},
    {"unmarked-pod", {0, 0, 30, 10}},
    {"hidden-heartbeat", {0, 0, 70, 30}},
    {"broken-shield", {0, 0, 50, 20}},
    {"needless-shield", {0, 0, 50, 10}},
    {"shield-taint", {0, 0, 30, 6}},
    {"fail-open", {0, 0, 60, 20}},
});

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_CHECK_LIST_H_
