#include "runtime/event_correlator.h"

#include <utility>

#include "absl/hash/hash.h"

namespace nlc::runtime {

std::optional<NamedEvent> EventCorrelator::Correlate(Event event, Instant now, WallTime wall) {
  const Key object = absl::HashOf(event.component, event.subject, event.name_space, event.name,
                                  event.uid, event.warning);
  const Key kind = absl::HashOf(object, event.reason);
  const Key message = absl::HashOf(kind, event.message);
  const bool combined = Combines(kind, message, now);
  if (combined) event.message.insert(0, "(combined from similar events): ");

  Series& series = series_.Get(combined ? kind : message);
  const int64_t unix_nanos = Duration(wall.time_since_epoch()).count();
  if (series.count++ == 0) {
    // The clock has microseconds. The digits below them tell apart Events of the same moment.
    series.unix_nanos = unix_nanos + serial_++ % 1000;
  }

  constexpr int kFloodBurst = 25;
  constexpr double kFloodRefillPerSecond = 1.0 / 300;
  if (!floods_.Get(object, TokenBucket(kFloodRefillPerSecond, kFloodBurst)).TryTake(now))
    return std::nullopt;
  std::string name = EventName(event, series.unix_nanos);
  return NamedEvent{
      .event = std::move(event),
      .name = std::move(name),
      .count = series.count,
      .first = WallTime(std::chrono::floor<WallTime::duration>(Duration(series.unix_nanos))),
      .last = wall};
}

bool EventCorrelator::Combines(Key kind, Key message, Instant now) {
  constexpr size_t kDistinctMessages = 10;
  constexpr Duration kLongestGap = 600s;
  Similar& similar = similar_.Get(kind);
  if (now > After(std::exchange(similar.last, now), kLongestGap)) similar.messages.clear();
  std::erase(similar.messages, message);
  similar.messages.push_back(message);
  if (similar.messages.size() < kDistinctMessages) return false;
  similar.messages.erase(similar.messages.begin());
  return true;
}

}  // namespace nlc::runtime
