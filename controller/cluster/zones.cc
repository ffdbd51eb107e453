#include "controller/cluster/zones.h"

#include <algorithm>

#include "base/strings.h"
#include "controller/cluster/hold_question.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using model::ZoneState;

constexpr int kFewestNotReadyToDisrupt = 3;
// Empty zones stay in the metrics, as upstream's do, but not without end.
constexpr size_t kMostZonesToKeepEmptyOnes = 1024;

constexpr EnumArray<ZoneState, std::string_view, 3> kZoneStateWords = {
    {"Normal", "PartialDisruption", "FullDisruption"}};

std::string_view TopologyLabel(const kube::Node& node, std::string_view beta,
                               std::string_view stable) {
  return kube::Find(node.labels, beta).value_or(kube::Find(node.labels, stable).value_or(""));
}

}  // namespace

void Tally::Add(const Tally& other, int sign) {
  for (int Tally::* const count :
       {&Tally::nodes, &Tally::waiting, &Tally::shielded, &Tally::unattended, &Tally::counted,
        &Tally::not_ready, &Tally::ready_but_overdue, &Tally::silent, &Tally::workers,
        &Tally::silent_workers, &Tally::lost_workers, &Tally::surely_lost_workers}) {
    this->*count += sign * (other.*count);
  }
}

Instant Zones::Zone::NextTurn() const {
  return rate > 0 ? After(token_taken, FromSeconds(1 / rate)) : kNever;
}

Symbol Zones::Register(const kube::Node& node) {
  const std::string_view region = TopologyLabel(node, kube::kBetaRegionLabel, kube::kRegionLabel);
  const std::string_view name = TopologyLabel(node, kube::kBetaZoneLabel, kube::kZoneLabel);
  Symbol key = region.empty() && name.empty() ? "" : fmt::format("{}:{}:{}", region, '\0', name);
  if (!zones_.contains(key)) zones_[key] = {.key = key, .region_label = region, .zone_label = name};
  return key;
}

void Zones::OnMembership(const Symbol& node, const Membership& before, const Membership& after) {
  if (before == after) return;
  Count(node, before, -1);
  Count(node, after, +1);
}

Zones::Zone& Zones::Change(const Symbol& key) {
  Zone& zone = zones_.at(key);
  if (!std::exchange(zone.changed, true)) changed_.push_back(key);
  return zone;
}

void Zones::Count(const Symbol& node, const Membership& membership, int sign) {
  if (membership.tally.nodes == 0) return;
  Zone& zone = Change(membership.zone);
  AddToTotals(zone.tally, -1);
  zone.tally.Add(membership.tally, sign);
  AddToTotals(zone.tally, +1);
  zone.queue.Set(node, sign > 0 ? membership.queued_at : kNever);
  zone.busy.erase(node);
  if (sign > 0 && membership.busy) zone.busy.insert(node);
}

void Zones::AddToTotals(const Tally& zone, int sign) {
  cluster_.Add(zone, sign);
  if (zone.counted > 0) {
    totals_.counted += sign;
    if (zone.not_ready == zone.counted) totals_.down += sign;
    if (zone.not_ready + zone.ready_but_overdue == zone.counted) totals_.down_soon += sign;
  }
  if (zone.workers > 0) {
    totals_.with_workers += sign;
    if (zone.silent_workers >= FewestToHold(zone.workers, settings_.hold_threshold))
      totals_.silent += sign;
  }
}

Token Zones::TakeToken(const Symbol& zone, Instant now) {
  Require(zones_.at(zone).NextTurn() <= now, "no taint is added beyond its zone's budget");
  return {zone, now, std::exchange(Change(zone).token_taken, now)};
}

void Zones::OnOutcome(const Token& token, const EditNode& edit, const Outcome& outcome) {
  using enum Outcome::Result;
  if (!zones_.contains(token.zone)) return;
  Zone& zone = Change(token.zone);
  if (outcome.done() && edit.adds_failure_taint) ++zone.taints_added;
  // A write that certainly changed nothing costs the zone nothing.
  const bool spent = outcome.done() || outcome.result == kUncertain || outcome.result == kDryRun;
  if (!spent && zone.token_taken == token.taken_at) zone.token_taken = token.last_taken_at;
}

void Zones::OnTainted(const Symbol& zone, Instant when) {
  Instant& taken = Change(zone).token_taken;
  taken = std::max(taken, when);
}

void Zones::TakeRelease(const Symbol& zone, Instant now) {
  // A rate of 0 stops new taints, but never stops evictions.
  const double rate =
      settings_.eviction_rate > 0 ? settings_.eviction_rate : Settings().eviction_rate;
  zones_.at(zone).next_release = After(now, FromSeconds(1 / rate));
}

void Zones::Update(Instant now, Journal& journal) {
  const bool all_down = totals_.counted > 0 && totals_.down == totals_.counted;
  const bool all_down_soon = totals_.counted > 0 && totals_.down_soon == totals_.counted;
  if (all_down != all_down_) {
    journal.Warn(all_down ? "All zones are down: our NoExecute taints come off"
                          : "A zone is up again");
  }
  if (all_down != all_down_ || all_down_soon != all_down_soon_) {
    for (auto& [key, zone] : zones_) Change(key);
  }
  all_down_ = all_down;
  all_down_soon_ = all_down_soon;
  if (IsWideLoss(cluster_.surely_lost_workers)) wide_loss_seen_at_ = now;

  for (const Symbol& key : std::exchange(changed_, {})) {
    Zone& zone = zones_.at(key);
    zone.changed = false;
    UpdateZone(zone, now, journal);
    if (zone.tally.nodes == 0 && zones_.size() > kMostZonesToKeepEmptyOnes) zones_.erase(key);
  }
}

void Zones::UpdateZone(Zone& zone, Instant now, Journal& journal) {
  const Tally& tally = zone.tally;
  journal.Expect(0 <= tally.not_ready &&
                     tally.not_ready + tally.ready_but_overdue <= tally.counted &&
                     std::cmp_less_equal(zone.queue.size(), tally.waiting),
                 "a zone's running counts add up");
  const ZoneState state = StateOf(tally.counted, tally.not_ready);
  if (state != std::exchange(zone.state, state)) {
    journal.Info("A zone changed state", {{"region", zone.region_label},
                                          {"zone", zone.zone_label},
                                          {"state", kZoneStateWords[state]},
                                          {"not_ready", tally.not_ready},
                                          {"size", tally.counted}});
  }
  // A zone too small for a partial disruption has the same rate in either of its other states.
  const ZoneState coming = StateOf(tally.counted, tally.not_ready + tally.ready_but_overdue);
  zone.looking_ahead =
      (coming != state && tally.counted >= kFewestNotReadyToDisrupt) || all_down_soon_ != all_down_;

  // A zone on its way to a full disruption passes through a partial one, whose rate of 0 would
  // empty its bucket. Nothing is tainted meanwhile, so the rate stays until the overdue nodes fail
  // or are heard.
  const std::pair basis(state, all_down());
  const auto previous = std::exchange(zone.rate_basis, basis);
  zone.rate_is_outdated |= basis != previous;
  if (!previous || (zone.rate_is_outdated && !zone.looking_ahead)) {
    const double rate = RateFor(zone);
    if (previous && rate != zone.rate) zone.token_taken = zone.NextTurn() <= now ? kLongAgo : now;
    zone.rate = rate;
    zone.rate_is_outdated = false;
    NoteBrake(zone, journal);
  }

  const bool moving =
      !zone.queue.empty() && !zone.busy.contains(zone.queue.first()) && !zone.looking_ahead;
  turns_.Set(zone.key, moving ? zone.NextTurn() : kNever);
}

void Zones::NoteBrake(Zone& zone, Journal& journal) const {
  const bool braking = zone.state == ZoneState::kPartialDisruption || all_down();
  if (braking == std::exchange(zone.braking, braking)) return;
  const std::string pace =
      zone.rate > 0 ? "one every " + FormatDuration(FromSeconds(1 / zone.rate)) : "none";
  journal.Record({.kind = braking ? Fact::Kind::kBrakeApplied : Fact::Kind::kBrakeReleased,
                  .reason = fmt::format(
                      "Zone {} has {} of {} nodes not ready. New NoExecute taints: {}.",
                      Quoted(zone.zone_label), zone.tally.not_ready, zone.tally.counted, pace)});
}

ZoneState Zones::StateOf(int counted, int not_ready) const {
  if (counted > 0 && not_ready == counted) return ZoneState::kFullDisruption;
  // In single precision, as upstream has it: 11 of 20 must reach 0.55.
  const bool partial = not_ready >= kFewestNotReadyToDisrupt &&
                       static_cast<float>(not_ready) / static_cast<float>(counted) >=
                           settings_.unhealthy_zone_threshold;
  return partial ? ZoneState::kPartialDisruption : ZoneState::kNormal;
}

double Zones::RateFor(const Zone& zone) const {
  if (all_down()) return 0;
  if (zone.state != ZoneState::kPartialDisruption) return settings_.eviction_rate;
  return zone.tally.counted > settings_.large_zone_size ? settings_.secondary_eviction_rate : 0;
}

MassSilence Zones::silence() const {
  return {.mass = share_is_silent() && cluster_.silent >= kFewestNodesToHold,
          .overdue_workers = cluster_.silent_workers,
          .workers = cluster_.workers};
}

std::vector<model::ZoneSnapshot> Zones::snapshot() const {
  std::vector<model::ZoneSnapshot> result;
  result.reserve(zones_.size());
  for (const auto& [key, zone] : zones_) {
    result.push_back({.key = zone.key,
                      .region = zone.region_label,
                      .name = zone.zone_label,
                      .state = zone.state,
                      .size = zone.tally.counted,
                      .not_ready = zone.tally.not_ready,
                      .overdue = zone.tally.ready_but_overdue,
                      .waiting = zone.tally.waiting,
                      .rate = zone.rate,
                      .looking_ahead = zone.looking_ahead,
                      .next_turn = zone.NextTurn(),
                      .taints_added = zone.taints_added});
  }
  return result;
}

}  // namespace nlc::controller
