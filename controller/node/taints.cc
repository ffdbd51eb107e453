#include "controller/node/taints.h"

#include <algorithm>
#include <utility>

#include "controller/rules/edit.h"
#include "kube/objects/names.h"

namespace nlc::controller {

std::optional<Instant> Taints::OnNode(const kube::Change<kube::Node>& change, bool saw_it_happen,
                                      const Now& now) {
  // A recovery cancels the countdown even if the node fails again before the taint is off.
  const bool was_ready =
      change.before != nullptr && change.before->ready() == kube::ConditionStatus::kTrue;
  if (was_ready) sent_back_at_ = kLongAgo;
  std::optional<Instant> ours_added;
  std::vector<model::Countdown> clocks;
  for (const kube::Taint& taint : change.after->taints) {
    if (*taint.effect != kube::kNoExecute) continue;
    if (const model::Countdown* running = FindClock(change, taint)) {
      // A hold or a pause puts the swap off, which must not cost a pod its time.
      const bool swaps = IsFailureTaint(taint) && (running->taint.key != taint.key ||
                                                   change.before->ready() != change.after->ready());
      clocks.push_back({taint, IsOurs(taint) && was_ready ? now.instant : running->since,
                        swaps ? now.instant : running->swapped_at});
      continue;
    }
    const Instant since =
        saw_it_happen ? now.instant : now.InstantOfStamp(FirstAdded(*change.after, taint));
    const bool swapped = FirstAdded(*change.after, taint) != taint.time_added;
    clocks.push_back({taint, since, swapped ? now.InstantOfStamp(taint.time_added) : kLongAgo});
    if (IsOurs(taint)) ours_added = std::max(ours_added.value_or(since), since);
  }
  clocks_ = std::move(clocks);
  return ours_added;
}

bool Taints::Follows(const kube::Node& node) const {
  auto clock = clocks_.begin();
  for (const kube::Taint& taint : node.taints) {
    if (*taint.effect != kube::kNoExecute) continue;
    if (clock == clocks_.end() || clock->taint != taint) return false;
    ++clock;
  }
  return clock == clocks_.end();
}

const model::Countdown* Taints::FindClock(const kube::Change<kube::Node>& change,
                                          const kube::Taint& taint) const {
  const auto it = std::ranges::find_if(clocks_, [&](const model::Countdown& clock) {
    const bool same = IsFailureTaint(taint)
                          ? IsFailureTaint(clock.taint)
                          : clock.taint.key == taint.key && clock.taint.value == taint.value;
    // Across a gap in the watch, the taint may have come off and gone on again.
    return same && (change.watched ||
                    FirstAdded(*change.before, clock.taint) == FirstAdded(*change.after, taint));
  });
  return it == clocks_.end() ? nullptr : &*it;
}

}  // namespace nlc::controller
