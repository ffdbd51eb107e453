#include "controller/pause.h"

#include <string>
#include <string_view>
#include <utility>

#include "controller/events.h"

namespace nlc::controller {

std::string PauseState::NameOf(Subject subject) const {
  return fmt::format(
      "{}{}", evictions_only_ ? "the evictions of " : "",
      subject.node != nullptr ? std::string_view(subject.node->name) : "the cluster");
}

void PauseState::Read(const kube::StringMap& annotations, Subject subject, const Now& now,
                      Journal& journal) {
  constexpr size_t kLongestReason = 512;
  const std::optional<std::string_view> reason = kube::Find(annotations, reason_key());
  const std::optional<std::string_view> expiry = kube::Find(annotations, expiry_key());
  Expire(subject, now, journal);
  const bool was_active = active();
  const std::optional<model::Pause> before = std::exchange(pause_, std::nullopt);
  until_ = expiry ? ParseTime(*expiry) : std::nullopt;
  expired_ = until_ && now.InstantOf(*until_) <= now.instant;
  if (reason) {
    pause_ = {.reason = std::string(reason->substr(0, kLongestReason)),
              .until = until_,
              .since = before && (was_active || expired_) ? before->since : now.instant,
              .evictions_only = evictions_only_};
  }
  if (pause_ == before) return;

  if (active() != was_active && !subject.found) {
    journal.Post(was_active ? events::PauseEnded(subject.node, "it was removed")
                            : events::PauseStarted(subject.node, *pause_));
  }
  if (!pause_) return journal.Info("Pause removed", {{"of", NameOf(subject)}});
  if (expiry && !until_) {
    journal.Warn("The expiry of a pause is not an RFC 3339 time, so it will not expire",
                 {{"of", NameOf(subject)}, {"expiry", *expiry}});
  }
  journal.Warn(expired_ ? "A pause has already expired, so it is void" : "Paused",
               {{"of", NameOf(subject)},
                {"reason", pause_->reason},
                {"until", until_ ? FormatTime(*until_) : "removed"}});
}

void PauseState::Expire(Subject subject, const Now& now, Journal& journal) {
  if (NextWake(now) > now.instant) return;
  expired_ = true;
  if (!pause_) return;
  journal.Info("Pause expired", {{"of", NameOf(subject)}});
  journal.Post(events::PauseEnded(subject.node, "it expired"));
}

void PauseState::RemoveIfExpired(MapEdit& annotations) const {
  if (!expired_) return;
  if (pause_) annotations.emplace_back(reason_key(), std::nullopt);
  annotations.emplace_back(expiry_key(), std::nullopt);
}

}  // namespace nlc::controller
