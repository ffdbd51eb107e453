// How each workload fares for its clients, from when a node's failure hurts it until it serves as
// before. That can be long after the node and the pods that it had are gone.

#ifndef NLC_TIMELINE_FARES_H_
#define NLC_TIMELINE_FARES_H_

#include <functional>
#include <map>
#include <memory>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "model/workloads.h"
#include "timeline/posting.h"

namespace nlc::timeline {

class Fares {
 public:
  using HasStray = absl::FunctionRef<bool(const Symbol& node, const Symbol& workload)>;

  void OnNode(const model::NodeChange& change, Instant now);
  // The pod's owner is sure to want another in its place.
  void OnTakenAway(const kube::Pod& pod);
  // The probes were wrong about the machine, so its ready pods may have served all along.
  void OnPathAtFault(const Symbol& node);
  // Goes on from a stored record, which may know of a failure from before this replica started.
  void Adopt(const v1::Timeline& record, const model::ClusterSnapshot& cluster);
  // Posts each workload's turns. Call it when the changes of all nodes have been told.
  void Follow(const model::PodCounts& unbound_pods, HasStray has_stray, Postings& postings);

  const std::shared_ptr<const model::Hurts>& hurts() const { return hurts_; }

 private:
  // Of the bound pods of one workload that count.
  struct Pods {
    void Add(const Pods& other, int sign);
    int may_serve() const { return serving + doubted; }

    int all = 0;
    int serving = 0;
    int doubted = 0;
    int dead = 0;     // and still ready
    int victims = 0;  // dead, or unready for no fault of their containers, on a failing node
  };
  // The same for one node, with the latest times among them.
  struct Share {
    Pods pods;
    Instant doubted_since = kLongAgo;
    Instant dead_since = kLongAgo;
  };
  struct Workload {
    Pods pods;
    Instant stopped_at = kLongAgo;  // when a pod last stopped serving, for whatever reason
  };
  struct Watch {
    model::Hurt hurt;
    Symbol first_culprit;             // the node that began to hurt it
    Symbol culprit;                   // and the last to do so
    Instant unknown_since = kNever;   // what the record says from then on is in doubt
    int had = 0;                      // pods that served before
    Instant doubted_at = kLongAgo;    // when a pod was last known to serve
    Instant died_at = kLongAgo;       // when the last pod to stop serving did
    Instant recovered_at = kLongAgo;  // when it was last known to serve again
    int size = 0;
    Instant short_since = kNever;  // when `size` last fell, if it is below `had`
    bool is_owed_a_pod = false;
    Symbol deleted_node;
    Pods strays;  // that Node's pods, as they were, for as long as one is ready
  };

  static absl::flat_hash_map<Symbol, Share> SharesOf(const model::NodeSnapshot* node);
  // Returns when the workload ceased to want the pods that it lacks, or else now.
  static Instant FollowSize(int pods, Instant now, Watch& watch);
  static model::Fare FareOf(const Pods& pods, const Watch& watch);
  static void TurnTo(model::Fare fare, Instant since, const Symbol& workload, Watch& watch,
                     Postings& postings);

  absl::flat_hash_map<Symbol, Workload> workloads_;
  std::map<Symbol, Watch, std::less<std::string_view>> watches_;
  std::shared_ptr<const model::Hurts> hurts_ = std::make_shared<const model::Hurts>();
};

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_FARES_H_
