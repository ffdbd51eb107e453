#ifndef NLC_CONTROLLER_TIME_QUEUE_H_
#define NLC_CONTROLLER_TIME_QUEUE_H_

#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/interned.h"
#include "base/time.h"

namespace nlc::controller {

// Names in order of a time, each at most once. Ties go by name, so that a run can be repeated.
class TimeQueue {
 public:
  TimeQueue() = default;
  TimeQueue(const TimeQueue& other) : order_(other.order_) {
    for (auto place = order_.begin(); place != order_.end(); ++place)
      places_[place->second] = place;
  }
  TimeQueue(TimeQueue&&) = default;
  TimeQueue& operator=(TimeQueue other) noexcept {
    order_.swap(other.order_);
    places_.swap(other.places_);
    return *this;
  }
  ~TimeQueue() = default;

  // Adds or moves the name, or removes it if `when` is kNever.
  void Set(const Symbol& name, Instant when) {
    if (when == kNever && order_.empty()) return;
    const auto place = places_.find(name);
    if (place == places_.end()) {
      if (when != kNever) places_.emplace(name, order_.emplace(when, name).first);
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

  // These two need a queue that is not empty.
  const Symbol& first() const { return order_.begin()->second; }
  Symbol Pop() {
    Symbol name = first();
    Set(name, kNever);
    return name;
  }

  Instant first_time() const { return order_.empty() ? kNever : order_.begin()->first; }
  bool empty() const { return order_.empty(); }
  size_t size() const { return order_.size(); }

 private:
  using Entry = std::pair<Instant, Symbol>;
  struct Earlier {
    bool operator()(const Entry& a, const Entry& b) const {
      return a.first != b.first ? a.first < b.first : *a.second < *b.second;
    }
  };

  std::set<Entry, Earlier> order_;
  absl::flat_hash_map<Symbol, std::set<Entry, Earlier>::iterator> places_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_TIME_QUEUE_H_
