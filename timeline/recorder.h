// Turns the controller's facts into postings for the Ledger, and follows the pods of each node that
// is in trouble, and their workloads.

#ifndef NLC_TIMELINE_RECORDER_H_
#define NLC_TIMELINE_RECORDER_H_

#include <deque>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "model/facts.h"
#include "model/snapshot.h"
#include "timeline/fares.h"
#include "timeline/pod_stories.h"
#include "timeline/posting.h"

namespace nlc::timeline {

class Recorder {
 public:
  struct Update {
    std::span<const model::NodeChange> changes;
    std::vector<model::Fact> facts;
    const model::PodCounts& unbound_pods;
    Fares::HasStray has_stray;
    bool has_all_changes = true;  // or else a fact may be about a change that comes later
  };

  Recorder() = default;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  std::vector<Posting> Observe(const model::ClusterSnapshot& cluster, Update update);
  Fares& fares() { return fares_; }

  // From when the node fails until the node, and the pods that it left unready, are well again.
  bool IsTroubled(const Symbol& node) const { return troubles_.contains(node); }

 private:
  struct Trouble {
    PodStories pods;
    model::NodeSnapshotRef latest;
    Instant well_since = kNever;
  };

  void OnNode(const model::NodeChange& change, std::span<const model::Fact> facts);
  void FollowSome();
  // Returns whether the trouble is over.
  bool Follow(Trouble& trouble);

  Postings postings_;  // troubles_ refer to it
  absl::node_hash_map<Symbol, Trouble> troubles_;
  absl::flat_hash_map<Symbol, std::vector<model::Fact>> waiting_;  // for their node's change
  Fares fares_;
  Instant loaded_at_ = kNever;
  std::deque<Symbol> to_follow_;  // the keys of troubles_, and those of deleted nodes
  size_t left_in_round_ = 0;      // a round may take several calls
  Instant followed_at_ = kLongAgo;
};

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_RECORDER_H_
