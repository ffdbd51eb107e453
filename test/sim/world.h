// True time, chance and the timeline. Everything in a simulation happens on this one queue, so the
// seed decides all of it.

#ifndef NLC_TEST_SIM_WORLD_H_
#define NLC_TEST_SIM_WORLD_H_

#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace nlc::sim {

inline constexpr Instant kStart{};
inline constexpr WallTime kWallStart{1'767'225'600s};  // 2026-01-01T00:00:00Z

// Not the standard distributions, whose results differ between libraries. Draw once a statement,
// as compilers evaluate arguments in different orders.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Next() { return engine_(); }
  bool Percent(int chance) { return Between(0, 99) < chance; }
  // Both ends are included.
  int Between(int low, int high) { return low + static_cast<int>(Next() % (high - low + 1)); }
  Duration Between(Duration low, Duration high) {
    return low + Duration(Next() % ((high - low).count() + 1));
  }
  template <typename Range>
  auto Pick(const Range& range) {
    return *std::next(std::begin(range), Between(0, static_cast<int>(std::size(range)) - 1));
  }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return Pick(choices);
  }

 private:
  std::mt19937_64 engine_;
};

struct Line {
  enum class Kind : uint8_t { kScript, kStored, kHeartbeat, kEvent, kLog, kDebugLog };

  Instant at;
  Kind kind;
  std::string who;
  std::string text;
};

// "  61.004s who      text", without a newline.
std::string Format(const Line& line);

class World {
 public:
  World(uint64_t seed, bool keeps_timeline) : random_(seed), keeps_timeline_(keeps_timeline) {}

  Instant now() const { return now_; }
  // The API server's clock, which is right.
  WallTime wall() const {
    return kWallStart + std::chrono::floor<WallTime::duration>(now_ - kStart);
  }
  Random& random() { return random_; }

  // Things that are due at the same time happen in the order of these calls.
  void At(Instant when, std::function<void()> happen);
  void In(Duration delay, std::function<void()> happen) {
    At(After(now_, delay), std::move(happen));
  }
  // Throws if time stands still, as it does when something spins.
  void RunUntil(Instant end);

  bool keeps_timeline() const { return keeps_timeline_; }
  void Note(Line::Kind kind, std::string_view who, std::string text);
  const std::vector<Line>& timeline() const { return timeline_; }

 private:
  Instant now_ = kStart;
  Random random_;
  std::multimap<Instant, std::function<void()>> queue_;
  const bool keeps_timeline_;
  std::vector<Line> timeline_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_WORLD_H_
