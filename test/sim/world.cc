#include "test/sim/world.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace nlc::sim {

std::string Format(const Line& line) {
  return fmt::format("{:8.3f}s {:<8} {}", ToSeconds(line.at - kStart), line.who, line.text);
}

void World::At(Instant when, std::function<void()> happen) {
  if (when != kNever) queue_.emplace(std::max(when, now_), std::move(happen));
}

void World::RunUntil(Instant end) {
  constexpr int kMostAtOnce = 20'000;
  int at_once = 0;
  while (!queue_.empty() && queue_.begin()->first <= end) {
    const auto next = queue_.extract(queue_.begin());
    at_once = next.key() == now_ ? at_once + 1 : 0;
    if (at_once > kMostAtOnce) throw std::runtime_error("something spins while time stands still");
    now_ = next.key();
    next.mapped()();
  }
  now_ = std::max(now_, end);
}

void World::Note(Line::Kind kind, std::string_view who, std::string text) {
  if (keeps_timeline_) timeline_.push_back({now_, kind, std::string(who), std::move(text)});
}

}  // namespace nlc::sim
