#include "controller/cluster/permissions.h"

#include <algorithm>
#include <utility>

#include "model/timings.h"

namespace nlc::controller {

std::optional<model::Permission> Permissions::Next(Instant now) const {
  if (NextWake() > now) return std::nullopt;
  return static_cast<Permission>(std::ranges::min_element(answers_, {}, &Answer::ask_at) -
                                 answers_.begin());
}

Instant Permissions::NextWake() const {
  return in_flight_ ? kNever : std::ranges::min_element(answers_, {}, &Answer::ask_at)->ask_at;
}

void Permissions::OnOutcome(Permission permission, const Outcome& outcome, Instant now,
                            Journal& journal) {
  constexpr int kDenialsForARefusal = 3;
  in_flight_ = false;
  Answer& answer = answers_[permission];
  const std::string_view name = model::kPermissionNames.at(static_cast<size_t>(permission));
  answer.ask_at = now + (outcome.done() ? model::kPermissionLasts : model::kRefusalLasts);
  if (outcome.done()) {
    answer.denials = 0;
    if (std::exchange(answer.refusal, "").empty()) return;
    ++changes_;
    return journal.Info("The cluster now allows a write that it refused", {{"write", name}});
  }
  ++answer.turn;
  if (!outcome.denied || !answer.refusal.empty()) return;
  if (++answer.denials < kDenialsForARefusal) {
    answer.ask_at = kLongAgo;
    return;
  }
  ++changes_;
  answer.refusal = outcome.error;
  journal.Warn("The cluster refuses a write, so the features that need it are off",
               {{"write", name}, {"error", outcome.error}});
}

void Permissions::OnNothingToAskAbout(Permission permission, Instant now) {
  if (!refusal(permission).empty()) ++changes_;
  answers_[permission] = {.ask_at = now + model::kRefusalLasts};
}

}  // namespace nlc::controller
