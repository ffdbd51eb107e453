#include "model/snapshot_board.h"

#include <utility>

namespace nlc::model {

bool SnapshotBoard::TryPublish(const std::function<Update()>& collect) {
  if (!mutex_.try_lock()) return false;
  const Update update = collect();
  cluster_ = update.cluster;
  for (const NodeChange& change : update.nodes) {
    const std::string& name = change.snapshot->node->name;
    if (change.deleted) {
      nodes_.erase(name);
    } else {
      nodes_[name] = change.snapshot;
    }
  }
  ++revision_;
  if (listener_) listener_(revision_, update);
  mutex_.unlock();
  return true;
}

SnapshotBoard::View SnapshotBoard::All() const {
  const MutexLock lock(mutex_);
  View view{.revision = revision_, .cluster = cluster_};
  view.nodes.reserve(nodes_.size());
  for (const auto& [name, snapshot] : nodes_) view.nodes.push_back(snapshot);
  return view;
}

ClusterSnapshotRef SnapshotBoard::Cluster() const {
  const MutexLock lock(mutex_);
  return cluster_;
}

SnapshotBoard::View SnapshotBoard::One(std::string_view name) const {
  const MutexLock lock(mutex_);
  View view{.revision = revision_, .cluster = cluster_};
  if (const auto it = nodes_.find(name); it != nodes_.end()) view.nodes.push_back(it->second);
  return view;
}

void SnapshotBoard::SetListener(Listener listener) {
  const MutexLock lock(mutex_);
  listener_ = std::move(listener);
}

}  // namespace nlc::model
