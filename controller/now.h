#ifndef NLC_CONTROLLER_NOW_H_
#define NLC_CONTROLLER_NOW_H_

#include <optional>

#include "base/time.h"

namespace nlc::controller {

// The present on both clocks.
struct Now {
  // When our clock reaches a wall time, at the latest.
  Instant InstantOf(WallTime time) const {
    return After(instant, FromSeconds(std::chrono::duration<double>(time - wall.earliest).count()));
  }

  // The latest instant at which `stamp` can have been written. Stamps are cut to whole seconds, and
  // one that is missing or in the future says nothing.
  Instant InstantOfStamp(std::optional<WallTime> stamp) const {
    return stamp && *stamp <= wall.earliest ? InstantOf(*stamp + 1s) : instant;
  }

  // For wake-ups: what is already due waits for something other than time.
  Instant IfFuture(Instant when) const { return when > instant ? when : kNever; }

  // The time to write into an object.
  WallTime Stamp() const { return std::chrono::floor<std::chrono::seconds>(wall.latest); }

  Instant instant;
  WallClockBounds wall;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NOW_H_
