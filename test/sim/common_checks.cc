#include "test/sim/common_checks.h"

namespace nlc::sim {

CommonChecks::CommonChecks(Cluster& cluster, Coverage& coverage, bool has_plain_zones)
    : cluster_(cluster),
      coverage_(coverage),
      truth_(cluster),
      never_worse_(cluster, truth_, coverage, has_plain_zones),
      silence_(cluster, truth_, coverage),
      safety_(cluster, truth_, silence_, coverage),
      lateness_(cluster, truth_, silence_, coverage) {}

void CommonChecks::OnTime(const model::Policy* policy) {
  silence_.Sample(policy);
  safety_.NoteStaleProofs(policy);
  lateness_.OnTime(policy);
  for (const auto& process : cluster_.processes()) {
    coverage_.Require("invariant", process->board().Cluster()->stats.broken_invariants == 0,
                      "{} has logged one that does not hold", process->identity());
  }
}

}  // namespace nlc::sim
