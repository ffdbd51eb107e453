// One simulated kubelet. It has no thread of its own: a Fleet calls Beat.

#ifndef NLC_TEST_HARNESS_KUBELET_H_
#define NLC_TEST_HARNESS_KUBELET_H_

#include <atomic>
#include <map>
#include <string>

#include "base/mutex.h"
#include "base/time.h"
#include "test/harness/client.h"
#include "test/harness/manifests.h"

namespace nlc::harness {

// The API server stored the heartbeat at some moment between these two.
struct Heartbeat {
  Instant sent;
  Instant acknowledged;
};

// Thread-safe.
class Kubelet {
 public:
  // Registers the Node, and sends the first heartbeat.
  Kubelet(const Client& client, NodeSpec spec);

  // Returns once no heartbeat is in flight.
  void Stop();
  // Posts its status at once, as a kubelet does when it starts, and goes on beating.
  void Revive();
  // The same, with another identity.
  void Reboot(const std::string& boot_id);
  void ReplaceMachine(const std::string& machine_id, const std::string& system_uuid);

  // Posts it at once, unless stopped.
  void SetCondition(const std::string& type, const std::string& status);
  void SetClockOffset(Duration offset);

  // Deletes this node's terminating pods for good, and reports the others as ready.
  void SyncPods();

  Heartbeat last_heartbeat() const;

  // Returns whether a heartbeat was stored.
  bool Beat();

 private:
  friend class Fleet;

  struct Condition {
    std::string status;
    WallTime since;
  };

  WallTime Now() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Json Status() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool PostStatus() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool RenewLease() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Beats until the status is stored.
  void Report();

  const Client& client_;
  const std::string name_;
  std::atomic<bool> running_ = true;
  mutable Mutex mutex_;  // held throughout a heartbeat
  NodeSpec spec_ ABSL_GUARDED_BY(mutex_);
  std::string uid_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, Condition> conditions_ ABSL_GUARDED_BY(mutex_);
  bool status_due_ ABSL_GUARDED_BY(mutex_) = false;
  WallTime status_time_ ABSL_GUARDED_BY(mutex_);
  Heartbeat last_heartbeat_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_KUBELET_H_
