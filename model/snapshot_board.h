// Hands snapshots from the event loop to the threads that serve scrapes and RPCs. Thread-safe.
// The event loop never waits here: if a reader holds the lock, it tries again later.

#ifndef NLC_MODEL_SNAPSHOT_BOARD_H_
#define NLC_MODEL_SNAPSHOT_BOARD_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "model/snapshot.h"

namespace nlc::model {

class SnapshotBoard {
 public:
  struct Update {
    ClusterSnapshotRef cluster;
    std::vector<NodeChange> nodes;
  };

  // The cluster and its nodes at one point in time.
  struct View {
    uint64_t revision = 0;
    ClusterSnapshotRef cluster;          // never null
    std::vector<NodeSnapshotRef> nodes;  // in order of name
  };

  // Hears each update in order, on the event loop, so it must only hand it on.
  using Listener = std::function<void(uint64_t revision, const Update&)>;

  // Calls `collect` and publishes its result, unless that would mean waiting for a reader.
  bool TryPublish(const std::function<Update()>& collect);

  View All() const;
  ClusterSnapshotRef Cluster() const;
  // The same as All, with only the named node, or with none if it does not exist.
  View One(std::string_view name) const;

  // Once this returns, the previous listener is not called again.
  void SetListener(Listener listener);

 private:
  mutable Mutex mutex_;
  uint64_t revision_ ABSL_GUARDED_BY(mutex_) = 0;
  ClusterSnapshotRef cluster_ ABSL_GUARDED_BY(mutex_) = std::make_shared<ClusterSnapshot>();
  std::map<std::string, NodeSnapshotRef, std::less<>> nodes_ ABSL_GUARDED_BY(mutex_);
  Listener listener_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nlc::model

#endif  // NLC_MODEL_SNAPSHOT_BOARD_H_
