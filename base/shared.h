// An immutable value with many owners. It is std::shared_ptr<const T> without weak references or
// deleters, which halves the handle and the header: a cached pod is a fifth smaller for it. A
// handle may be copied and dropped on any thread.

#ifndef NLC_BASE_SHARED_H_
#define NLC_BASE_SHARED_H_

#include <atomic>
#include <cstddef>
#include <utility>

namespace nlc {

template <typename T>
class Shared {
 public:
  Shared() = default;
  Shared(std::nullptr_t) {}  // NOLINT(google-explicit-constructor): as a pointer does
  explicit Shared(T value) : block_(new Block{std::move(value)}) {}
  Shared(const Shared& other) : block_(other.block_) {
    if (block_ != nullptr) block_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  Shared(Shared&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Shared& operator=(Shared other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Shared() {
    if (block_ != nullptr && block_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1)
      delete block_;
  }

  const T* get() const { return block_ != nullptr ? &block_->value : nullptr; }
  const T& operator*() const { return block_->value; }
  const T* operator->() const { return &block_->value; }

  // Whether they are the same object, not whether their values are equal.
  friend bool operator==(const Shared&, const Shared&) = default;
  friend bool operator==(const Shared& handle, std::nullptr_t) { return handle.block_ == nullptr; }

 private:
  struct Block {
    const T value;
    std::atomic<size_t> owners = 1;
  };

  Block* block_ = nullptr;
};

}  // namespace nlc

#endif  // NLC_BASE_SHARED_H_
