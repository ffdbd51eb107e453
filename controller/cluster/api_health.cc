#include "controller/cluster/api_health.h"

#include <utility>

namespace nlc::controller {

using model::OutageCause;

ApiHealth::ApiHealth(model::FlagGrace grace, Instant now)
    : grace_(grace), now_(now), last_heartbeat_(now), last_write_stored_(now) {
  by_grace_period_[grace.period] = {
      .grace = {grace.period}, .last_worked = now, .past = model::OutageHistory(grace.period)};
}

void ApiHealth::AddNode(model::NodeGrace grace, Journal& journal) {
  // The record for a new grace period starts as a copy of the record for the flag's.
  const auto [entry, added] = by_grace_period_.try_emplace(grace.period, for_flag());
  Outages& outages = entry->second;
  if (added) {
    outages.grace = grace;
    outages.nodes = 0;
    outages.past = outages.past.WithGracePeriod(grace.period);
    Update(journal);
  }
  ++outages.nodes;
}

void ApiHealth::RemoveNode(model::NodeGrace grace) {
  if (--by_grace_period_.at(grace.period).nodes == 0 && grace.period != grace_.period)
    by_grace_period_.erase(grace.period);
}

void ApiHealth::OnTime(Instant now, Journal& journal) {
  now_ = now;
  Update(journal);
}

void ApiHealth::OnHeartbeat(Journal& journal) {
  last_heartbeat_ = now_;
  for (auto& [period, outages] : by_grace_period_) outages.last_worked = now_;
  OnWriteStored(journal);
}

void ApiHealth::OnConsistentRead(Instant began, Journal& journal) {
  for (auto& [period, outages] : by_grace_period_) {
    if (now_ - began < outages.grace.outage_after()) outages.last_worked = now_;
  }
  Update(journal);
}

void ApiHealth::OnWriteStored(Journal& journal) {
  failed_writes_ = 0;
  last_write_stored_ = now_;
  for (auto& [period, outages] : by_grace_period_) outages.writes_fail_until = kLongAgo;
  Update(journal);
}

void ApiHealth::OnWriteFailed(bool to_own_object, Journal& journal) {
  // One failure is a scattered error, and heartbeats show that others can write.
  if (++failed_writes_ < 2 || !to_own_object) return;
  for (auto& [period, outages] : by_grace_period_) {
    // Each failed trial write extends the outage. On a standby, which makes none, it lapses.
    if (now_ - last_heartbeat_ >= outages.grace.outage_after())
      outages.writes_fail_until = After(now_, grace_.write_outage_lapses());
  }
  Update(journal);
}

void ApiHealth::OnEtcdRestored(Journal& journal) {
  ++changes_;  // even in the midst of an outage, as it moves the deadlines
  restored_at_ = now_;
  for (auto& [period, outages] : by_grace_period_) {
    if (!outages.active()) Begin(outages, OutageCause::kEtcdRestored, journal);
    outages.past.ExcuseAll(now_);
  }
  Update(journal);
}

void ApiHealth::Update(Journal& journal) {
  for (auto& [period, outages] : by_grace_period_) {
    const bool unanswered = now_ >= outages.outage_due();
    const bool out = unanswered || now_ < outages.writes_fail_until;
    if (out == outages.active()) continue;
    out ? Begin(outages, unanswered ? OutageCause::kNoAnswer : OutageCause::kWritesFail, journal)
        : End(outages, journal);
  }
}

void ApiHealth::Begin(Outages& outages, OutageCause cause, Journal& journal) {
  ++changes_;
  outages.since = cause == OutageCause::kNoAnswer ? outages.last_worked : now_;
  // etcd may have refused every heartbeat since the last write that it is known to have taken.
  if (cause == OutageCause::kWritesFail) outages.since = last_write_stored_;
  outages.cause = cause;
  if (&outages != &strictest()) return;
  ++journal.stats.outages[cause];
  journal.Record({.kind = Fact::Kind::kOutageStarted,
                  .reason = std::string(model::kOutageCauseWords[cause]),
                  .details = {{"cause", model::kOutageCauseNames[static_cast<size_t>(cause)]},
                              {"last_worked_ago", now_ - outages.last_worked},
                              {"grace_period", outages.grace.period}}});
}

void ApiHealth::End(Outages& outages, Journal& journal) {
  ++changes_;
  const Instant began = std::exchange(outages.since, kNever);
  outages.past.Add(began, now_);
  if (&outages != &strictest()) return;
  journal.Record({.kind = Fact::Kind::kOutageEnded, .details = {{"lasted", now_ - began}}});
  if (outages.cause == OutageCause::kWritesFail) journal.Record({Fact::Kind::kWritesFailed});
}

const Outages& ApiHealth::common() const {
  for (const auto& [period, outages] : by_grace_period_) {
    if (outages.nodes > 0) return outages;
  }
  return strictest();
}

Instant ApiHealth::writes_in_doubt_from() const {
  // A refused trial write resets failed_writes_, but the trials must go on until the outage ends.
  const bool in_doubt = failed_writes_ > 0 || now_ < strictest().writes_fail_until;
  return in_doubt ? After(last_heartbeat_, strictest().grace.outage_after()) : kNever;
}

Instant ApiHealth::NextWake() const {
  Instant wake = kNever;
  for (const auto& [period, outages] : by_grace_period_) {
    if (now_ < outages.writes_fail_until) wake = std::min(wake, outages.writes_fail_until);
    if (!outages.active()) wake = std::min(wake, outages.outage_due());
  }
  return wake;
}

model::OutageSnapshot ApiHealth::snapshot() const {
  const Outages& outages = strictest();
  return {outages.since, outages.cause, outages.past.last_ended(), outages.last_worked};
}

}  // namespace nlc::controller
