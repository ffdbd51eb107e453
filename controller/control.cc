#include "controller/control.h"

#include <utility>

#include "controller/pause.h"
#include "kube/names.h"

namespace nlc::controller {

void Control::OnChange(kube::ConfigMapRef config_map) {
  config_map_ = std::move(config_map);
  ReadPause(config_map_ != nullptr ? config_map_->annotations : kube::StringMap(), "the cluster",
            context_.now, context_.journal, pause_);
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
  const bool paused = PauseEnds(pause_, context_.now) > context_.now.instant;
  if (!paused && pause_ && context_.pause)
    context_.journal.Info("Pause expired", {{"of", "the cluster"}});
  context_.pause = paused ? pause_ : std::nullopt;
  inputs.release = Annotation(kube::kReleaseHoldAnnotation);
  if (const auto limit = Annotation(kube::kHoldUntilAnnotation))
    inputs.published_limit = ParseTime(*limit);
}

std::optional<std::string_view> Control::Annotation(std::string_view key) const {
  return config_map_ != nullptr ? kube::Find(config_map_->annotations, key) : std::nullopt;
}

MapEdit Control::WantedChanges() const {
  const HoldSnapshot hold = context_.hold.snapshot();
  MapEdit changes;
  const auto remove = [&](std::string_view key) {
    if (Annotation(key)) changes.emplace_back(key, std::nullopt);
  };
  if (hold.state == HoldSnapshot::State::kActive) {
    const std::optional<WallTime> shown =
        ParseTime(Annotation(kube::kHoldUntilAnnotation).value_or(""));
    if (Annotation(kube::kHoldAnnotation) && shown && *shown > context_.now.wall.earliest - 1min)
      return changes;
    const auto left =
        std::chrono::ceil<std::chrono::seconds>(context_.hold.limit() - context_.now.instant);
    changes.emplace_back(kube::kHoldAnnotation, fmt::format("{} of {} workers went silent",
                                                            hold.overdue_workers, hold.workers));
    changes.emplace_back(kube::kHoldUntilAnnotation, FormatTime(context_.now.Stamp() + left));
  } else if (hold.state != HoldSnapshot::State::kSuspected && !context_.outage.active()) {
    remove(kube::kHoldAnnotation);
    remove(kube::kHoldUntilAnnotation);
    if (hold.state == HoldSnapshot::State::kOff) remove(kube::kReleaseHoldAnnotation);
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
                .reason = config_map_ == nullptr ? "it did not exist" : "the hold changed"};
}

void Control::Finish(const Action& action, const Outcome& outcome) {
  attempt_.Finish(action, outcome, context_.now.instant, context_.settings.grace_period);
}

Instant Control::NextWake() const {
  const Instant retry = attempt_.retry_at > context_.now.instant ? attempt_.retry_at : kNever;
  return context_.pause ? std::min(retry, PauseEnds(pause_, context_.now)) : retry;
}

}  // namespace nlc::controller
