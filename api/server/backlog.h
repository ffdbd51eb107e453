// Bounds the memory of the answers that gRPC holds for clients that have yet to take them, across
// all calls and connections. Thread-safe.
//
// Up to half of its capacity, a client may take as long as it likes. Above that the backlog is
// crowded: new watches wait, and calls whose answer has waited for a second are cancelled. When it
// is full, no answer is made. A watch whose client has taken earlier messages may be waiting only
// for a server that is busy with the crowd, so it is spared unless such watches are the crowd.

#ifndef NLC_API_SERVER_BACKLOG_H_
#define NLC_API_SERVER_BACKLOG_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <stop_token>
#include <thread>

#include "base/mutex.h"
#include "base/time.h"

namespace nlc::api {

class Backlog {
 private:
  struct Entry {
    size_t bytes;
    Instant since;
    bool has_read;
    std::function<void()> cancel;  // empty once it has been called
  };

 public:
  // One answer, for as long as gRPC holds it.
  class Charge {
   public:
    // `cancel` is called at most once, on another thread, and must not wait for the call to end.
    // `has_read` is whether the call's client has taken an earlier answer.
    Charge(Backlog& backlog, size_t bytes, std::function<void()> cancel, bool has_read = false);
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;
    ~Charge();

   private:
    Backlog& backlog_;
    std::list<Entry>::iterator entry_;
  };

  explicit Backlog(size_t capacity);

  bool crowded() const { return bytes_ > capacity_ / 2; }
  bool full() const { return bytes_ > capacity_; }

 private:
  void Work(const std::stop_token& stop);
  void CancelUnread() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t capacity_;
  Mutex mutex_;
  std::condition_variable_any bell_;
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);  // oldest first
  std::atomic<size_t> bytes_ = 0;                     // written under the mutex
  std::jthread thread_;
};

}  // namespace nlc::api

#endif  // NLC_API_SERVER_BACKLOG_H_
