#ifndef NLC_BASE_LRU_MAP_H_
#define NLC_BASE_LRU_MAP_H_

#include <list>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace nlc {

// A map that forgets the key used longest ago once it is full.
template <typename Key, typename Value>
class LruMap {
 public:
  explicit LruMap(size_t capacity) : capacity_(capacity) {}

  // The value under `key`, which is `initial` if there was none.
  Value& Get(const Key& key, Value initial = {}) {
    if (const auto known = index_.find(key); known != index_.end()) {
      entries_.splice(entries_.begin(), entries_, known->second);
      return known->second->second;
    }
    if (entries_.size() == capacity_) {
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
    entries_.emplace_front(key, std::move(initial));
    index_.emplace(key, entries_.begin());
    return entries_.front().second;
  }

 private:
  using Entries = std::list<std::pair<Key, Value>>;

  size_t capacity_;
  Entries entries_;  // the latest first
  absl::flat_hash_map<Key, typename Entries::iterator> index_;
};

}  // namespace nlc

#endif  // NLC_BASE_LRU_MAP_H_
