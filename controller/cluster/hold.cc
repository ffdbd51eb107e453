#include "controller/cluster/hold.h"

#include <fmt/format.h>

#include <algorithm>

namespace nlc::controller {

void Hold::Adopt(const PublishedHold& published, const Now& now, Journal& journal) {
  if (!settings_.hold) return;
  const Instant limit = published.limit ? now.InstantOf(*published.limit) : kLongAgo;
  if (engaged()) {
    limit_ = std::min(limit_, limit);
    return;
  }
  state_ = limit > now.instant ? State::kActive : State::kSpent;
  // Err on the early side, so that no node of that silence is taken for a leftover.
  silence_began_ = now.InstantOf(published.silence_began - (now.wall.latest - now.wall.earliest));
  since_ = now.instant;
  limit_ = std::min(limit, After(now.instant, settings_.hold_time_limit));
  calm_since_ = kNever;
  if (!holding())
    return journal.Warn("A hold is spent, and cannot begin again until the silence is over");
  journal.Record({.kind = Fact::Kind::kHoldAdopted,
                  .reason = "another replica began it",
                  .actor = Actor::kThisReplica});
}

void Hold::Update(const Inputs& inputs, const Now& now, Journal& journal) {
  silence_ = inputs.silence;
  if (!settings_.hold) return;
  calm_since_ = silence_.mass ? kNever : std::min(calm_since_, now.instant);
  if (!engaged()) UpdateSuspicion(inputs, now, journal);
  // After a start or an outage nobody is overdue for a while, which is no sign of life.
  const bool heartbeats_are_back = now.instant >= calm_ends() && inputs.heard_since > since_;
  if (holding() && inputs.release) {
    End(State::kSpent, fmt::format("an operator released it: {}", *inputs.release), journal);
  } else if (holding() && now.instant >= limit_) {
    End(State::kSpent, "it reached its time limit", journal);
  } else if (engaged() && heartbeats_are_back) {
    End(State::kOff, "heartbeats are back", journal);
  }
}

void Hold::UpdateSuspicion(const Inputs& inputs, const Now& now, Journal& journal) {
  // In an outage the cache makes everything look silent, which must not start a hold.
  if (!silence_.mass || (inputs.outage && state_ == State::kOff)) {
    state_ = State::kOff;
    return;
  }
  if (state_ == State::kOff) {
    state_ = State::kSuspected;
    silence_began_ = std::max(inputs.heard_since, inputs.judging_since);
    since_ = now.instant;
    limit_ = After(now.instant, settings_.hold_time_limit);
  }
  if (inputs.listed_since >= since_ && !inputs.outage && !inputs.release) Begin(now, journal);
}

void Hold::Begin(const Now& now, Journal& journal) {
  state_ = State::kActive;
  journal.Record({.kind = Fact::Kind::kHoldStarted,
                  .reason = fmt::format("{} of {} workers are silent", silence_.overdue_workers,
                                        silence_.workers),
                  .actor = Actor::kThisReplica,
                  .details = {{"time_limit",
                               std::chrono::round<std::chrono::seconds>(limit_ - now.instant)}}});
}

void Hold::End(State next, std::string_view why, Journal& journal) {
  if (state_ == State::kActive) {
    journal.Record({.kind = next == State::kSpent ? Fact::Kind::kHoldSpent : Fact::Kind::kHoldEnded,
                    .reason = std::string(why),
                    .actor = Actor::kThisReplica});
  }
  state_ = next;
}

model::HoldSnapshot Hold::snapshot() const {
  model::HoldSnapshot snapshot{
      .state = state_, .overdue_workers = silence_.overdue_workers, .workers = silence_.workers};
  if (state_ == State::kOff) return snapshot;
  snapshot.since = since_;
  snapshot.until = std::min(holding() ? limit_ : kNever, calm_ends());
  return snapshot;
}

}  // namespace nlc::controller
