// The real Scheduler: timers, file descriptors and signals on one thread, which sleeps until one of
// them needs it. Only Post and Stop may be called from other threads. It is ours because libuv's
// and Asio's stock timers stop during a suspend, and a leader's deadline must not.

#ifndef NLC_BASE_EVENT_LOOP_H_
#define NLC_BASE_EVENT_LOOP_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/mutex.h"
#include "base/scheduler.h"
#include "base/time.h"
#include "base/unique_fd.h"

namespace nlc {

class EventLoop;

// Calls a function for as long as a descriptor is ready. The function may destroy its FdWatch,
// which must be gone before the descriptor is closed.
class FdWatch {
 public:
  struct Events {
    bool read = false;  // also reported for an error or a hang-up
    bool write = false;
    friend bool operator==(Events, Events) = default;
  };

  FdWatch(EventLoop& loop, int fd, Events wanted, std::function<void(Events)> on_ready);
  FdWatch(const FdWatch&) = delete;
  FdWatch& operator=(const FdWatch&) = delete;
  ~FdWatch();

  // With no events, not even a hang-up is reported.
  void Want(Events wanted);

 private:
  friend class EventLoop;

  EventLoop& loop_;
  const int fd_;
  const uint64_t id_;  // never reused, unlike descriptors and addresses
  Events wanted_;
  std::function<void(Events)> on_ready_;
};

class EventLoop : public Scheduler {
 public:
  EventLoop();

  Instant Now() const override { return MonotonicNow(); }
  WallTime WallNow() const override { return WallClockNow(); }

  // Runs until Stop, and may then be called again. Each turn serves descriptors before timers, so
  // that after a pause an answer that has arrived beats its timeout.
  void Run();

  // Ends Run after its current turn, or the next Run if there is none.
  void Stop();

  // Runs `task` on the loop, after those posted earlier.
  void Post(std::function<void()> task);

  // Handles these signals on the loop. Call it once, before any thread starts: it blocks them, and
  // threads inherit that. So do child processes, unless whoever spawns them clears their mask.
  void OnSignals(std::initializer_list<int> signals, std::function<void(int)> handler);

 private:
  friend class FdWatch;

  void SetAlarm(Instant when);
  void ServeDescriptors(bool wait);
  void RunPosted();

  UniqueFd epoll_;
  absl::flat_hash_map<uint64_t, FdWatch*> watches_;
  uint64_t next_watch_id_ = 0;

  UniqueFd alarm_;
  Instant alarm_at_ = kNever;
  FdWatch alarm_watch_;

  UniqueFd doorbell_;
  FdWatch doorbell_watch_;
  std::atomic<bool> stopping_ = false;
  Mutex mutex_;
  std::vector<std::function<void()>> posted_ ABSL_GUARDED_BY(mutex_);

  UniqueFd signals_;
  std::optional<FdWatch> signals_watch_;
};

}  // namespace nlc

#endif  // NLC_BASE_EVENT_LOOP_H_
