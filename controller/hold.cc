#include "controller/hold.h"

#include <fmt/core.h>

#include <algorithm>

#include "controller/events.h"

namespace nlc::controller {

void Hold::Update(const Inputs& inputs, const Now& now) {
  silence_ = inputs.silence;
  if (!settings_.hold) return;
  // In an outage the cache makes everything look silent, which must not start a hold.
  const bool engaged = state_ == State::kActive || state_ == State::kSpent;
  const bool mass = silence_.mass && (engaged || !inputs.outage);
  mass_since_ = mass ? std::min(mass_since_, now.instant) : kNever;
  calm_since_ = mass ? kNever : std::min(calm_since_, now.instant);

  if (!engaged) UpdateSuspicion(inputs, now);
  if (holding() && inputs.release) {
    End(State::kSpent, fmt::format("an operator released it: {}", *inputs.release));
  } else if (holding() && now.instant >= limit_) {
    End(State::kSpent, "it reached its time limit");
  } else if (engaged && now.instant >= calm_ends()) {
    End(State::kOff, "heartbeats are back");
  }
}

void Hold::UpdateSuspicion(const Inputs& inputs, const Now& now) {
  if (inputs.outage || !(silence_.mass || silence_.possible)) {
    state_ = State::kOff;
    return;
  }
  if (state_ == State::kOff) {
    state_ = State::kSuspected;
    since_ = now.instant;
    limit_ = After(now.instant, settings_.hold_time_limit);
    calm_since_ = std::max(calm_since_, now.instant);
  }
  if (inputs.listed_since >= mass_since_ && !inputs.release) Begin(inputs, now);
}

void Hold::Begin(const Inputs& inputs, const Now& now) {
  state_ = State::kActive;
  // A restart does not renew the time limit. One that has passed may be from another incident.
  if (inputs.published_limit && now.InstantOf(*inputs.published_limit) > now.instant) {
    limit_ = std::min(limit_, now.InstantOf(*inputs.published_limit));
  }
  ++stats_.holds;
  journal_.Warn("Hold began: nearly all workers are silent, so pods are left alone",
                {{"overdue_workers", silence_.overdue_workers},
                 {"workers", silence_.workers},
                 {"time_limit", limit_ - now.instant}});
  journal_.events.push_back(events::AboutCluster(
      /*warning=*/true, "HoldStarted",
      fmt::format(
          "{} of {} workers are silent, so the path to the API server is in doubt. No pod is "
          "marked or evicted because of it for up to {}.",
          silence_.overdue_workers, silence_.workers,
          FormatDuration(std::chrono::round<std::chrono::seconds>(limit_ - now.instant)))));
}

void Hold::End(State next, std::string_view why) {
  if (state_ == State::kActive) {
    journal_.Warn("Hold ended", {{"reason", why}});
    journal_.events.push_back(events::AboutCluster(/*warning=*/next == State::kSpent, "HoldEnded",
                                                   fmt::format("The hold ended because {}.", why)));
  }
  state_ = next;
}

HoldSnapshot Hold::snapshot() const {
  HoldSnapshot snapshot{
      .state = state_, .overdue_workers = silence_.overdue_workers, .workers = silence_.workers};
  if (state_ == State::kOff) return snapshot;
  snapshot.since = since_;
  snapshot.until =
      std::min(holding() ? limit_ : kNever, state_ == State::kSuspected ? kNever : calm_ends());
  return snapshot;
}

}  // namespace nlc::controller
