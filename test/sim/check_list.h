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
    {"hot-loop", {0, 0, 0, 0}},
    {"dry-run", {0, 0, 0, 0}},
    {"leadership", {0, 0, 0, 0}},
    {"early-claim", {0, 0, 0, 0}},
    {"handover", {0, 0, 0, 0}},
    {"invariant", {0, 0, 0, 0}},
    {"stale-plan", {0, 0, 0, 0}},
    {"forecast", {0, 0, 0, 0}},
    // Confirmation.
    {"unconfirmed-verdict", {0, 0, 0, 0}},
    {"unconfirmed-early-verdict", {0, 0, 0, 0}},
    {"unconfirmed-fence", {0, 0, 0, 0}},
    {"unconfirmed-mark", {0, 0, 0, 0}},
    {"unconfirmed-withdrawal", {0, 0, 0, 0}},
    {"unconfirmed-removal", {0, 0, 0, 0}},
    {"stale-view", {0, 0, 0, 0}},
    {"stale-write", {0, 0, 0, 0}},
    // Nothing too soon.
    {"false-verdict", {0, 0, 0, 0}},
    {"false-early-verdict", {0, 0, 0, 0}},
    {"false-fence", {0, 0, 0, 0}},
    {"false-mark", {0, 0, 0, 0}},
    {"early-removal", {0, 0, 0, 0}},
    {"fresh-grace", {0, 0, 0, 0}},
    {"unjustified-mark", {0, 0, 0, 0}},
    {"early-eviction", {0, 0, 0, 0}},
    {"fence", {0, 0, 0, 0}},
    {"stale-proof", {0, 0, 0, 0}},
    // Only what is ours.
    {"namesake", {0, 0, 0, 0}},
    {"foreign-taint", {0, 0, 0, 0}},
    {"wrong-taint", {0, 0, 0, 0}},
    {"wrong-shield", {0, 0, 0, 0}},
    {"repair", {0, 0, 0, 0}},
    // Pauses, the hold and the zones.
    {"pause", {0, 0, 0, 0}},
    {"hold", {0, 0, 0, 0}},
    {"needless-hold", {0, 0, 0, 0}},
    {"hold-renewed", {0, 0, 0, 0}},
    {"zone-budget", {0, 0, 0, 0}},
    {"zone-brake", {0, 0, 0, 0}},
    // Nothing too late, whatever the faults.
    {"hidden-death", {0, 0, 0, 0}},
    {"hidden-by-outages", {0, 0, 0, 0}},
    {"late-taint", {0, 0, 0, 0}},
    {"late-unready", {0, 0, 0, 0}},
    {"late-eviction", {0, 0, 0, 0}},
    {"kept-by-outages", {0, 0, 0, 0}},
    {"convergence", {0, 0, 0, 0}},
    {"restless", {0, 0, 0, 0}},
    // Never worse than the built-in controller alone.
    {"deleted-sooner", {0, 0, 0, 0}},
    {"marked-sooner", {0, 0, 0, 0}},
    {"dead-pod-longer", {0, 0, 0, 0}},
    {"serving-pod-out", {0, 0, 0, 0}},
    // The evidence for an early step.
    {"unwanted-verdict", {0, 0, 0, 0}},
    {"verdict-without-loss", {0, 0, 0, 0}},
    {"overruled-replica", {0, 0, 0, 0}},
    {"early-mark", {0, 0, 0, 0}},
    {"early-taint", {0, 0, 0, 0}},
    {"unwanted-withdrawal", {0, 0, 0, 0}},
    {"false-withdrawal", {0, 0, 0, 0}},
    {"mass-withdrawal", {0, 0, 0, 0}},
    {"mass-haste", {0, 0, 0, 0}},
    {"last-pod", {0, 0, 0, 0}},
    {"half-of-the-pods", {0, 0, 0, 0}},
    // Dead pods.
    {"dead-pod-ready", {0, 0, 0, 0}},
    {"late-verdict", {0, 0, 0, 0}},
    {"late-early-verdict", {0, 0, 0, 0}},
    {"late-withdrawal", {0, 0, 0, 0}},
    {"late-second-half", {0, 0, 0, 0}},
    {"false-return", {0, 0, 0, 0}},
    // Pods that serve.
    {"serving-pod-marked", {0, 0, 0, 0}},
    {"withdrawn-again", {0, 0, 0, 0}},
    {"flapping", {0, 0, 0, 0}},
    {"mark-stays", {0, 0, 0, 0}},
    {"budget-not-asked", {0, 0, 0, 0}},
    // Fences, evictions and removals.
    {"running-machine-fenced", {0, 0, 0, 0}},
    {"late-fence", {0, 0, 0, 0}},
    {"fence-stays", {0, 0, 0, 0}},
    {"late-lone-taint", {0, 0, 0, 0}},
    {"late-lone-eviction", {0, 0, 0, 0}},
    {"false-removal", {0, 0, 0, 0}},
    {"running-pod-removed", {0, 0, 0, 0}},
    {"late-removal", {0, 0, 0, 0}},
    // Beside the built-in controller.
    {"fight", {0, 0, 0, 0}},
    {"unmarked-pod", {0, 0, 0, 0}},
    {"hidden-heartbeat", {0, 0, 0, 0}},
    {"broken-shield", {0, 0, 0, 0}},
    {"needless-shield", {0, 0, 0, 0}},
    {"shield-taint", {0, 0, 0, 0}},
    {"fail-open", {0, 0, 0, 0}},
});

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_CHECK_LIST_H_
