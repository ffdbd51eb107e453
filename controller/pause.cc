#include "controller/pause.h"

#include <string>

#include "kube/names.h"

namespace nlc::controller {

void ReadPause(const kube::StringMap& annotations, std::string_view subject, const Now& now,
               Journal& journal, std::optional<Pause>& pause) {
  const std::optional<std::string_view> reason = kube::Find(annotations, kube::kPauseAnnotation);
  if (!reason) {
    if (pause) journal.Info("Pause removed", {{"of", subject}});
    pause.reset();
    return;
  }
  constexpr size_t kLongestReason = 512;
  const std::optional<std::string_view> expiry =
      kube::Find(annotations, kube::kPauseUntilAnnotation);
  const Pause read{.reason = std::string(reason->substr(0, kLongestReason)),
                   .until = expiry ? ParseTime(*expiry) : std::nullopt,
                   .since = pause ? pause->since : now.instant};
  if (pause == read) return;
  pause = read;
  if (expiry && !read.until) {
    journal.Warn("The expiry of a pause is not an RFC 3339 time, so it will not expire",
                 {{"of", subject}, {"expiry", *expiry}});
  }
  journal.Warn(PauseEnds(pause, now) > now.instant ? "Paused" : "A pause has already expired",
               {{"of", subject},
                {"reason", read.reason},
                {"until", read.until ? FormatTime(*read.until) : "removed"}});
}

Instant PauseEnds(const std::optional<Pause>& pause, const Now& now) {
  if (!pause) return kLongAgo;
  return pause->until ? now.InstantOf(*pause->until) : kNever;
}

}  // namespace nlc::controller
