// A mutex that both Clang's thread-safety analysis and ThreadSanitizer understand. The packaged
// absl::Mutex is not instrumented, so ThreadSanitizer would report every use of it as a race.

#ifndef NLC_BASE_MUTEX_H_
#define NLC_BASE_MUTEX_H_

#include <mutex>

#include "absl/base/thread_annotations.h"

namespace nlc {

// Its names are the standard's, so that std::condition_variable_any can wait on it.
class ABSL_LOCKABLE Mutex {
 public:
  // NOLINTBEGIN(readability-identifier-naming)
  void lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  bool try_lock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) { return mutex_.try_lock(); }
  void unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) {
    mutex_.lock();
  }
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  Mutex& mutex_;
};

}  // namespace nlc

#endif  // NLC_BASE_MUTEX_H_
