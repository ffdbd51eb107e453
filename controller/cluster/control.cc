#include "controller/cluster/control.h"

#include <algorithm>
#include <chrono>

namespace nlc::controller {

void Control::OnChange(kube::ConfigMapRef config_map, const Now& now, Journal& journal) {
  const std::optional<PublishedHold> before = Published();
  config_map_ = std::move(config_map);
  if (Published() != before) unadopted_ = Published();
  pause_.Read(config_map_ != nullptr ? config_map_->annotations : kube::StringMap(),
              {.found = !loaded()}, now, journal);
}

void Control::OnLoaded(bool readable, Journal& journal) {
  if (!readable && access_ != Access::kRefused) {
    journal.Warn(
        "The control ConfigMap cannot be read, so the cluster cannot be paused or resumed");
  }
  access_ = readable ? Access::kReadable : Access::kRefused;
}

std::optional<Request> Control::Plan(const Hold& hold, bool outage, const Now& now) const {
  if (access_ != Access::kReadable) return std::nullopt;
  MapEdit changes = WantedChanges(hold, outage, now);
  if (config_map_ == nullptr) return CreateControl{std::move(changes)};
  if (changes.empty()) return std::nullopt;
  return EditControl{config_map_, std::move(changes)};
}

MapEdit Control::WantedChanges(const Hold& hold, bool outage, const Now& now) const {
  const auto stamp = [&](Instant when) {
    return FormatTime(now.Stamp() + std::chrono::ceil<std::chrono::seconds>(when - now.instant));
  };
  MapEdit changes;
  const auto remove = [&](std::string_view key) {
    if (Annotation(key)) changes.emplace_back(key, std::nullopt);
  };
  pause_.RemoveIfExpired(changes);
  const std::optional<PublishedHold> shown = Published();
  const bool shows_active = Annotation(kube::kHoldAnnotation) && shown && shown->limit &&
                            *shown->limit > now.wall.earliest - 1min;
  const bool is_new = hold.state() == Hold::State::kActive && !shows_active;
  if (is_new) {
    const model::HoldSnapshot counts = hold.snapshot();
    changes.emplace_back(
        kube::kHoldAnnotation,
        fmt::format("{} of {} workers went silent", counts.overdue_workers, counts.workers));
    changes.emplace_back(kube::kHoldUntilAnnotation, stamp(hold.limit()));
  }
  if (is_new || (hold.engaged() && !Annotation(kube::kHoldSinceAnnotation)))
    changes.emplace_back(kube::kHoldSinceAnnotation, stamp(hold.silence_began() - 1s));
  if (hold.holding() || outage) return changes;
  remove(kube::kHoldAnnotation);
  remove(kube::kHoldUntilAnnotation);
  if (hold.state() == Hold::State::kOff) {
    remove(kube::kHoldSinceAnnotation);
    remove(kube::kReleaseHoldAnnotation);
  }
  return changes;
}

std::optional<PublishedHold> Control::Published() const {
  const auto time_of = [&](std::string_view key) {
    return ParseTime(Annotation(key).value_or(""));
  };
  const std::optional<WallTime> limit = time_of(kube::kHoldUntilAnnotation);
  if (const std::optional<WallTime> since = time_of(kube::kHoldSinceAnnotation))
    return PublishedHold{*since, limit};
  if (!limit) return std::nullopt;
  // Version 0.1.0 wrote only the limit.
  const Duration lead = settings_.hold_time_limit + settings_.grace_period;
  return PublishedHold{*limit - std::chrono::ceil<std::chrono::seconds>(lead), limit};
}

std::optional<std::string_view> Control::Annotation(std::string_view key) const {
  return config_map_ != nullptr ? kube::Find(config_map_->annotations, key) : std::nullopt;
}

Instant Control::NextWake(const Now& now) const {
  return std::min(now.IfFuture(attempt_.next_try()), pause_.NextWake(now));
}

}  // namespace nlc::controller
