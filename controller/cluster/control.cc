#include "controller/cluster/control.h"

#include <utility>

#include "controller/pause.h"
#include "kube/objects/names.h"

namespace nlc::controller {

void Control::OnChange(kube::ConfigMapRef config_map) {
  const std::optional<PublishedHold> before = Published();
  config_map_ = std::move(config_map);
  if (Published() != before) unadopted_ = Published();
  context_.pause.Read(config_map_ != nullptr ? config_map_->annotations : kube::StringMap(),
                      {.found = !context_.control_loaded}, context_.now, context_.journal);
}

void Control::OnLoaded(bool readable) {
  if (!readable && (readable_ || !context_.control_loaded)) {
    context_.journal.Warn(
        "The control ConfigMap cannot be read, so the cluster cannot be paused or resumed");
  }
  readable_ = readable;
  context_.control_loaded = true;
}

void Control::Apply(Hold::Inputs& inputs) {
  context_.pause.Expire({}, context_.now, context_.journal);
  inputs.release = Annotation(kube::kReleaseHoldAnnotation);
  if (unadopted_ && context_.judging_since != kNever)
    context_.hold.Adopt(*std::exchange(unadopted_, std::nullopt), context_.now);
}

std::optional<std::string_view> Control::Annotation(std::string_view key) const {
  return config_map_ != nullptr ? kube::Find(config_map_->annotations, key) : std::nullopt;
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
  const Duration lead = context_.settings.hold_time_limit + context_.settings.grace_period;
  return PublishedHold{*limit - std::chrono::ceil<std::chrono::seconds>(lead), limit};
}

MapEdit Control::WantedChanges() const {
  using State = HoldSnapshot::State;
  const HoldSnapshot hold = context_.hold.snapshot();
  const Now& now = context_.now;
  const auto stamp = [&](Instant when) {
    return FormatTime(now.Stamp() + std::chrono::ceil<std::chrono::seconds>(when - now.instant));
  };
  MapEdit changes;
  const auto remove = [&](std::string_view key) {
    if (Annotation(key)) changes.emplace_back(key, std::nullopt);
  };
  context_.pause.RemoveIfExpired(changes);
  const std::optional<PublishedHold> shown = Published();
  const bool shows_active = Annotation(kube::kHoldAnnotation) && shown && shown->limit &&
                            *shown->limit > now.wall.earliest - 1min;
  const bool is_new = hold.state == State::kActive && !shows_active;
  if (is_new) {
    changes.emplace_back(kube::kHoldAnnotation, fmt::format("{} of {} workers went silent",
                                                            hold.overdue_workers, hold.workers));
    changes.emplace_back(kube::kHoldUntilAnnotation, stamp(context_.hold.limit()));
  }
  if (is_new || (context_.hold.engaged() && !Annotation(kube::kHoldSinceAnnotation)))
    changes.emplace_back(kube::kHoldSinceAnnotation, stamp(context_.hold.silence_began() - 1s));
  if (context_.hold.holding() || context_.outage.common().active()) return changes;
  remove(kube::kHoldAnnotation);
  remove(kube::kHoldUntilAnnotation);
  if (hold.state == State::kOff) {
    remove(kube::kHoldSinceAnnotation);
    remove(kube::kReleaseHoldAnnotation);
  }
  return changes;
}

std::optional<Action> Control::NextAction() {
  if (!readable_ || !context_.leading()) return std::nullopt;
  MapEdit changes = WantedChanges();
  if (config_map_ != nullptr && changes.empty()) {
    attempt_.Rest();
    return std::nullopt;
  }
  if (attempt_.in_flight || attempt_.retry_at > context_.now.instant) return std::nullopt;
  attempt_.in_flight = true;
  return Action{.kind = Action::Kind::kEditControl,
                .lane = Lane::kControl,
                .began = context_.now.instant,
                .control = config_map_,
                .edit = {.annotations = std::move(changes)},
                .reason = config_map_ == nullptr ? "it did not exist"
                                                 : "the hold changed, or a pause expired"};
}

void Control::Finish(const Action& action, const Outcome& outcome) {
  attempt_.Finish(action, outcome, context_.now.instant, context_.settings.grace_period);
}

Instant Control::NextWake() const {
  const Instant retry = attempt_.retry_at > context_.now.instant ? attempt_.retry_at : kNever;
  return std::min(retry, context_.pause.NextWake(context_.now));
}

}  // namespace nlc::controller
