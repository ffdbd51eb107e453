// Folds repeated and similar Events together and limits floods, by upstream's numbers. No I/O.

#ifndef NLC_RUNTIME_EVENT_CORRELATOR_H_
#define NLC_RUNTIME_EVENT_CORRELATOR_H_

#include <cstdint>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/token_bucket.h"
#include "runtime/requests.h"

namespace nlc::runtime {

// A map that forgets the key used longest ago once it is full.
template <typename Key, typename Value, size_t kCapacity = 4096>
class LruMap {
 public:
  // The value under `key`, which is `initial` if there was none.
  Value& Get(const Key& key, Value initial = {}) {
    if (const auto known = index_.find(key); known != index_.end()) {
      entries_.splice(entries_.begin(), entries_, known->second);
      return known->second->second;
    }
    if (entries_.size() == kCapacity) {
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
    entries_.emplace_front(key, std::move(initial));
    index_.emplace(key, entries_.begin());
    return entries_.front().second;
  }

 private:
  using Entries = std::list<std::pair<Key, Value>>;

  Entries entries_;  // the latest first
  absl::flat_hash_map<Key, typename Entries::iterator> index_;
};

class EventCorrelator {
 public:
  // Nothing if the Event is over its object's flood limit; it still raises the next count.
  std::optional<NamedEvent> Correlate(Event event, Instant now, WallTime wall);

 private:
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

  LruMap<Key, Similar> similar_;
  LruMap<Key, Series> series_;
  LruMap<Key, TokenBucket> floods_;
  int64_t serial_ = 0;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_EVENT_CORRELATOR_H_
