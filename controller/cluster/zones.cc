#include "controller/cluster/zones.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.h"
#include "controller/cluster/heard_since.h"
#include "controller/events.h"
#include "controller/node/node_record.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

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
       {&Tally::nodes, &Tally::waiting, &Tally::counted, &Tally::not_ready,
        &Tally::ready_but_overdue, &Tally::silent, &Tally::workers, &Tally::silent_workers}) {
    this->*count += sign * (other.*count);
  }
}

Instant Zone::NextTurn() const {
  return rate > 0 ? After(token_spent, FromSeconds(1 / rate)) : kNever;
}

Zone& Zones::Of(const kube::Node& node) {
  const std::string_view region = TopologyLabel(node, kube::kBetaRegionLabel, kube::kRegionLabel);
  const std::string_view name = TopologyLabel(node, kube::kBetaZoneLabel, kube::kZoneLabel);
  const std::string key =
      region.empty() && name.empty() ? "" : fmt::format("{}:{}:{}", region, '\0', name);
  auto [it, added] = zones_.try_emplace(key);
  if (added) it->second = {.name = key, .key = key, .region_label = region, .zone_label = name};
  return it->second;
}

Zone* Zones::Find(const Symbol& key) {
  const auto it = zones_.find(*key);
  return it == zones_.end() ? nullptr : &it->second;
}

void Zones::Recount(Zone& zone, const Tally& before, const Tally& after) {
  if (before == after) return;
  AddToTotals(zone.tally, -1);
  zone.tally.Add(before, -1);
  zone.tally.Add(after, +1);
  AddToTotals(zone.tally, +1);
  Touch(zone);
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

void Zones::Touch(Zone& zone) {
  if (!std::exchange(zone.changed, true)) changed_.push_back(&zone);
}

void Zones::SpendToken(Zone& zone, Instant when) {
  zone.token_spent = std::max(zone.token_spent, when);
  Touch(zone);
}

Instant Zones::TakeRelease(Zone& zone, Instant now) const {
  // A rate of 0 stops new taints, but never stops evictions.
  const double rate =
      settings_.eviction_rate > 0 ? settings_.eviction_rate : Settings().eviction_rate;
  const Instant release = std::max(zone.next_release, now);
  zone.next_release = After(release, FromSeconds(1 / rate));
  return release;
}

void Zones::Update(Instant now) {
  const bool all_down = totals_.counted > 0 && totals_.down == totals_.counted;
  const bool all_down_soon = totals_.counted > 0 && totals_.down_soon == totals_.counted;
  if (all_down != all_down_) {
    journal_.Warn(all_down ? "All zones are down: our NoExecute taints come off"
                           : "A zone is up again");
  }
  if (all_down != all_down_ || all_down_soon != all_down_soon_) {
    for (auto& [key, zone] : zones_) Touch(zone);
  }
  all_down_ = all_down;
  all_down_soon_ = all_down_soon;

  for (Zone* zone : std::exchange(changed_, {})) {
    zone->changed = false;
    UpdateZone(*zone, now);
    if (zone->tally.nodes == 0 && zones_.size() > kMostZonesToKeepEmptyOnes)
      zones_.erase(std::string(zone->name));
  }
}

void Zones::UpdateZone(Zone& zone, Instant now) {
  const Tally& tally = zone.tally;
  const ZoneState state = StateOf(tally.counted, tally.not_ready);
  if (state != std::exchange(zone.state, state)) {
    journal_.Info("A zone changed state", {{"region", zone.region_label},
                                           {"zone", zone.zone_label},
                                           {"state", kZoneStateWords[state]},
                                           {"not_ready", tally.not_ready},
                                           {"size", tally.counted}});
  }
  zone.looking_ahead = StateOf(tally.counted, tally.not_ready + tally.ready_but_overdue) != state ||
                       all_down_soon_ != all_down_;

  // A zone on its way to a full disruption passes through a partial one, whose rate of 0 would
  // empty its bucket. Nothing is tainted meanwhile, so the rate can wait for the outcome.
  const std::pair basis(state, all_down());
  const auto previous = std::exchange(zone.rate_basis, basis);
  zone.rate_is_outdated |= basis != previous;
  if (!previous || (zone.rate_is_outdated && !zone.looking_ahead)) {
    const double rate = RateFor(zone);
    if (previous && rate != zone.rate) zone.token_spent = zone.NextTurn() <= now ? kLongAgo : now;
    zone.rate = rate;
    zone.rate_is_outdated = false;
    NoteBrake(zone);
  }

  const NodeRecord* first = zone.line.first();
  const bool moving = first != nullptr && !first->edit.in_flight && !zone.looking_ahead;
  turns_.Set(zone, moving ? zone.NextTurn() : kNever);
}

void Zones::NoteBrake(Zone& zone) {
  const bool braking = zone.state == ZoneState::kPartialDisruption || all_down();
  if (braking == std::exchange(zone.braking, braking)) return;
  const std::string pace =
      zone.rate > 0 ? "one every " + FormatDuration(FromSeconds(1 / zone.rate)) : "none";
  journal_.events.push_back(events::AboutCluster(
      /*warning=*/braking, braking ? "ZoneBrakeApplied" : "ZoneBrakeReleased",
      fmt::format("Zone {} has {} of {} nodes not ready. New NoExecute taints: {}.",
                  Quoted(zone.zone_label), zone.tally.not_ready, zone.tally.counted, pace)));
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

Silence Zones::silence() const {
  return {.mass = totals_.with_workers > 0 && totals_.silent == totals_.with_workers &&
                  cluster_.silent >= kFewestNodesToHold,
          .overdue_workers = cluster_.silent_workers,
          .workers = cluster_.workers};
}

std::vector<ZoneSnapshot> Zones::snapshot() const {
  std::vector<ZoneSnapshot> result;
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
