#ifndef NLC_CONTROLLER_TIME_QUEUE_H_
#define NLC_CONTROLLER_TIME_QUEUE_H_

#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/time.h"

namespace nlc::controller {

// Things in order of a time, each at most once. Ties go by `T::name`, so that a run can be
// repeated.
template <typename T>
class TimeQueue {
 public:
  // Adds or moves the item, or removes it if `when` is kNever.
  void Set(T& item, Instant when) {
    const auto place = places_.find(&item);
    if (place == places_.end()) {
      if (when != kNever) places_.emplace(&item, order_.emplace(when, &item).first);
    } else if (when == kNever) {
      order_.erase(place->second);
      places_.erase(place);
    } else if (when != place->second->first) {
      auto entry = order_.extract(place->second);
      entry.value().first = when;
      // A heartbeat usually sends its node to the very back, where the hint makes this O(1).
      place->second = order_.insert(order_.end(), std::move(entry));
    }
  }
  void Remove(T& item) { Set(item, kNever); }

  T* first() const { return order_.empty() ? nullptr : order_.begin()->second; }
  Instant first_time() const { return order_.empty() ? kNever : order_.begin()->first; }
  size_t size() const { return order_.size(); }

 private:
  using Entry = std::pair<Instant, T*>;
  struct Earlier {
    bool operator()(const Entry& a, const Entry& b) const {
      return a.first != b.first ? a.first < b.first : a.second->name < b.second->name;
    }
  };

  std::set<Entry, Earlier> order_;
  absl::flat_hash_map<T*, typename std::set<Entry, Earlier>::iterator> places_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_TIME_QUEUE_H_
