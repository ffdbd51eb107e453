// Folds repeated and similar Events together and limits floods, by upstream's numbers. No I/O.

#ifndef NLC_RUNTIME_EVENT_CORRELATOR_H_
#define NLC_RUNTIME_EVENT_CORRELATOR_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "base/lru_map.h"
#include "base/token_bucket.h"
#include "runtime/requests.h"

namespace nlc::runtime {

class EventCorrelator {
 public:
  // Nothing if the Event is over its object's flood limit; it still raises the next count.
  std::optional<NamedEvent> Correlate(Event event, Instant now, WallTime wall);

 private:
  static constexpr size_t kMemory = 4096;

  // Keys are hashes, which keeps these small. A collision would merely merge two Events.
  using Key = size_t;
  struct Similar {
    std::vector<Key> messages;
    Instant last = kLongAgo;
  };
  struct Series {
    int64_t unix_nanos = 0;  // of its first Event, which names it
    int count = 0;
  };

  bool Combines(Key kind, Key message, Instant now);

  LruMap<Key, Similar> similar_{kMemory};
  LruMap<Key, Series> series_{kMemory};
  LruMap<Key, TokenBucket> floods_{kMemory};
  int64_t serial_ = 0;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_EVENT_CORRELATOR_H_
