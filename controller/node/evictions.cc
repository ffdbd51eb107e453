#include "controller/node/evictions.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "controller/journal.h"
#include "controller/rules/edit.h"

namespace nlc::controller {
namespace {

// What is true of any pod whose toleration has run out.
struct RanOut {
  bool any = false;
  bool held = false;
  bool for_pod_network = false;  // which has taken no turn of the zone, as a NoExecute taint has
  bool before_start = false;
  bool before_start_for_our_taint = false;
};

RanOut Survey(const std::vector<model::Countdown>& countdowns, const model::PodList& pods,
              const Evictions::Conditions& conditions) {
  RanOut ran_out;
  if (countdowns.empty()) return ran_out;
  for (const model::BoundPod& bound : pods) {
    const std::optional<model::Eviction> eviction = model::PlanEviction(bound, countdowns);
    if (!eviction || eviction->cause->theirs || eviction->tolerated_until > conditions.now)
      continue;
    const bool before_start = eviction->tolerated_until <= conditions.loaded_at;
    ran_out.any = true;
    ran_out.held |= eviction->cause->held;
    ran_out.for_pod_network |= eviction->cause->is_for_pod_network();
    ran_out.before_start |= before_start;
    ran_out.before_start_for_our_taint |= before_start && IsOurs(eviction->cause->taint);
  }
  return ran_out;
}

}  // namespace

void Evictions::OnCountdowns(std::vector<model::Countdown> countdowns, const model::PodList& pods,
                             const Conditions& conditions) {
  const RanOut ran_out = Survey(countdowns, pods, conditions);
  if (!ran_out.any) {
    backlog_ = Backlog::kNone;
    release_at_ = kLongAgo;
  } else if (conditions.paused || is_queued() ||
             (backlog_ == Backlog::kNone && (ran_out.before_start || ran_out.for_pod_network) &&
              !conditions.fenced)) {
    // What is overdue at start-up may be the rest of a pause's backlog. A fenced node's pods are
    // gone already, so there is no burst to avoid.
    backlog_ = Backlog::kQueued;
    release_at_ = conditions.next_release;
  } else if (ran_out.held) {
    backlog_ = Backlog::kHeld;
  } else if (backlog_ == Backlog::kHeld) {
    OnReleased(conditions.now);
  }

  // A countdown may have run out while the whole site had no power, so the node gets a grace period
  // to report in. That outlasts the pods whose time ran out, but not the node's recovery.
  ran_out_before_start_ =
      ran_out.before_start_for_our_taint || (ran_out_before_start_ && !countdowns.empty());
  const Instant start_up_ends =
      ran_out_before_start_ ? After(conditions.loaded_at, conditions.grace_period) : kLongAgo;
  countdowns_ = std::move(countdowns);
  for (model::Countdown& countdown : countdowns_) {
    if (countdown.theirs) continue;
    countdown.not_before =
        std::max(release_at_, IsOurs(countdown.taint) ? start_up_ends : kLongAgo);
  }
}

void Evictions::OnReleased(Instant now) {
  Require(backlog_ == Backlog::kHeld || is_queued(), "only a backlog is released");
  backlog_ = Backlog::kReleased;
  release_at_ = now;
}

}  // namespace nlc::controller
