#include "api/server/backlog.h"

#include <utility>

#include "base/shedding.h"

namespace nlc::api {
namespace {

constexpr size_t kCallBytes = 16 << 10;  // about what gRPC keeps for any open call
constexpr Duration kLongestUnread = 1s;
constexpr Duration kSweepInterval = 250ms;

}  // namespace

Backlog::Charge::Charge(Backlog& backlog, size_t bytes, std::function<void()> cancel, bool has_read)
    : backlog_(backlog) {
  const MutexLock lock(backlog_.mutex_);
  entry_ = backlog_.entries_.insert(
      backlog_.entries_.end(), {bytes + kCallBytes, MonotonicNow(), has_read, std::move(cancel)});
  backlog_.bytes_ += entry_->bytes;
  if (backlog_.crowded()) backlog_.bell_.notify_one();
}

Backlog::Charge::~Charge() {
  const MutexLock lock(backlog_.mutex_);
  backlog_.bytes_ -= entry_->bytes;
  backlog_.entries_.erase(entry_);
}

Backlog::Backlog(size_t capacity)
    : capacity_(capacity), thread_([this](const std::stop_token& stop) { Work(stop); }) {}

void Backlog::Work(const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  while (bell_.wait(mutex_, stop, [this] { return crowded(); }) && !stop.stop_requested()) {
    CancelUnread();
    bell_.wait_for(mutex_, stop, kSweepInterval, [] { return false; });
  }
}

void Backlog::CancelUnread() {
  const Instant now = MonotonicNow();
  size_t readers_bytes = 0;
  for (const Entry& entry : entries_) readers_bytes += entry.has_read ? entry.bytes : 0;
  const bool spares_readers = readers_bytes <= capacity_ / 2;
  for (Entry& entry : entries_) {
    if (now - entry.since < kLongestUnread) break;
    if (entry.cancel && !(entry.has_read && spares_readers)) {
      NoteShed(ShedReason::kGrpcUnread);
      std::exchange(entry.cancel, nullptr)();
    }
  }
}

}  // namespace nlc::api
