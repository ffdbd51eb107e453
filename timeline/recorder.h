// Finds out what has happened by comparing each snapshot with the one before. So it sees what any
// controller did, on the leader and on a standby alike, and the decisions know nothing of it.

#ifndef NLC_TIMELINE_RECORDER_H_
#define NLC_TIMELINE_RECORDER_H_

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "model/snapshot.h"
#include "timeline/pod_stories.h"
#include "timeline/posting.h"

namespace nlc::timeline {

class Recorder {
 public:
  std::vector<Posting> Observe(const model::ClusterSnapshot& cluster,
                               std::span<const model::NodeChange> changes);

  // From when it fails until it, and the pods that it left unready, are well again.
  bool IsTroubled(const Symbol& node) const { return troubles_.contains(node); }

 private:
  struct Trouble {
    PodStories pods;
    model::NodeSnapshotRef latest;
    Instant well_since = kNever;
    bool would_give_verdict = false;
    bool would_fence = false;
  };
  // What is compared of the cluster.
  struct Cluster {
    bool leading;
    bool holding;
    bool outage;
    std::optional<model::Pause> pause;
  };

  void OnCluster(const model::ClusterSnapshot& cluster, Postings& postings);
  void OnNode(const model::NodeChange& change, bool companion, Postings& postings);
  void FollowSome(Postings& postings);
  // Returns whether the trouble is over.
  static bool Follow(Trouble& trouble, Postings& postings);

  absl::node_hash_map<Symbol, Trouble> troubles_;
  Cluster cluster_{};
  bool loaded_ = false;
  std::deque<Symbol> to_follow_;  // the keys of troubles_, and those of deleted nodes
  size_t left_in_round_ = 0;      // a round may take several calls
  Instant followed_at_ = kLongAgo;
};

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_RECORDER_H_
