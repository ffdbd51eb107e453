// Immutable values that are stored once, however many objects hold them. A handle is one pointer,
// and may be copied and dropped on any thread.

#ifndef NLC_BASE_INTERNED_H_
#define NLC_BASE_INTERNED_H_

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "base/mutex.h"

namespace nlc {

// `T` is a container. `View` finds an existing value without building a `T`.
template <typename T, typename View = const T&>
class Interned {
 public:
  Interned() = default;
  explicit Interned(View value) : entry_(value.empty() ? nullptr : Acquire(value)) {}
  Interned(const Interned& other) : entry_(other.entry_) {
    if (entry_ != nullptr) entry_->holders.fetch_add(1, std::memory_order_relaxed);
  }
  Interned(Interned&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Interned& operator=(Interned other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Interned() {
    if (entry_ != nullptr) Release(entry_);
  }

  const T& operator*() const {
    static const auto* const kEmpty = new T;
    return entry_ != nullptr ? entry_->value : *kEmpty;
  }
  const T* operator->() const { return &**this; }

  friend bool operator==(const Interned&, const Interned&) = default;

  template <typename H>
  friend H AbslHashValue(H state, const Interned& handle) {
    return H::combine(std::move(state), handle.entry_);
  }

 private:
  struct Entry {
    const T value;
    std::atomic<size_t> holders;
  };

  struct ByValue {
    using is_transparent = void;
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): used within one expression
    static View Of(View value) { return value; }
    static View Of(const Entry* entry) { return entry->value; }
    size_t operator()(const auto& a) const { return absl::HashOf(Of(a)); }
    bool operator()(const auto& a, const auto& b) const { return Of(a) == Of(b); }
  };

  struct Table {
    Mutex mutex;
    absl::flat_hash_set<Entry*, ByValue, ByValue> entries ABSL_GUARDED_BY(mutex);
  };

  static Table& SharedTable() {
    static auto* const kTable = new Table;
    return *kTable;
  }

  static Entry* Acquire(View value) {
    Table& table = SharedTable();
    const MutexLock lock(table.mutex);
    Entry* entry = *table.entries.lazy_emplace(
        value, [&](const auto& construct) { construct(new Entry{T(value), 0}); });
    entry->holders.fetch_add(1, std::memory_order_relaxed);
    return entry;
  }

  static void Release(Entry* entry) {
    // Only the last holder takes the lock, under which Acquire cannot revive the entry.
    size_t holders = entry->holders.load(std::memory_order_relaxed);
    while (holders > 1) {
      if (entry->holders.compare_exchange_weak(holders, holders - 1)) return;
    }
    Table& table = SharedTable();
    {
      const MutexLock lock(table.mutex);
      if (entry->holders.fetch_sub(1) > 1) return;
      table.entries.erase(entry);
    }
    delete entry;
  }

  Entry* entry_ = nullptr;
};

// An interned string, which reads as a std::string_view.
class Symbol : public Interned<std::string, std::string_view> {
 public:
  Symbol() = default;
  // NOLINTBEGIN(google-explicit-constructor): a Symbol stands in for a string.
  Symbol(std::string_view text) : Interned(text) {}
  Symbol(const std::string& text) : Interned(text) {}
  Symbol(const char* text) : Interned(text) {}
  operator std::string_view() const { return **this; }
  // NOLINTEND(google-explicit-constructor)

  bool empty() const { return (*this)->empty(); }
};

}  // namespace nlc

#endif  // NLC_BASE_INTERNED_H_
