#include "controller/pause.h"

#include <string>
#include <string_view>
#include <utility>

#include "base/strings.h"

namespace nlc::controller {

std::string PauseState::NameOf(const Subject& subject) const {
  return fmt::format(
      "{}{}", evictions_only_ ? "the evictions of " : "",
      subject.node != nullptr ? std::string_view(subject.node->name) : "the cluster");
}

void PauseState::Read(const kube::StringMap& annotations, const Subject& subject, const Now& now,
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

  if (pause_ && expiry && !until_) {
    journal.Warn("The expiry of a pause is not an RFC 3339 time, so it will not expire",
                 {{"of", NameOf(subject)}, {"expiry", *expiry}});
  }
  const std::string words = until_ ? "until " + FormatTime(*until_) : "with no expiry";
  if (was_active && !active()) {
    journal.Record({.kind = Fact::Kind::kPauseEnded,
                    .node = subject.node,
                    .reason = "it was removed",
                    .details = {{"of", NameOf(subject)}}});
  } else if (pause_ && active() && !was_active && !subject.found) {
    journal.Record(
        {.kind = Fact::Kind::kPauseStarted,
         .node = subject.node,
         .reason = Quoted(pause_->reason) + (evictions_only_ ? ", of evictions alone" : ""),
         .details = {{"expiry", words},
                     {"stops", evictions_only_ ? "evicted" : "marked or evicted"}}});
  } else if (pause_) {
    journal.Warn(expired_ ? "A pause has already expired, so it is void" : "Paused",
                 {{"of", NameOf(subject)}, {"reason", pause_->reason}, {"expiry", words}});
  }
}

void PauseState::Expire(const Subject& subject, const Now& now, Journal& journal) {
  if (NextWake(now) > now.instant) return;
  expired_ = true;
  if (pause_) {
    journal.Record({.kind = Fact::Kind::kPauseEnded,
                    .node = subject.node,
                    .reason = "it expired",
                    .details = {{"of", NameOf(subject)}}});
  }
}

void PauseState::RemoveIfExpired(MapEdit& annotations) const {
  if (!expired_) return;
  if (pause_) annotations.emplace_back(reason_key(), std::nullopt);
  annotations.emplace_back(expiry_key(), std::nullopt);
}

}  // namespace nlc::controller
