// What is so, and since when: of the machines, the wires between them, and the replicas. It comes
// from the simulated world and the store, and never from a replica.

#ifndef NLC_TEST_SIM_WORKLOADS_CIRCUMSTANCES_H_
#define NLC_TEST_SIM_WORKLOADS_CIRCUMSTANCES_H_

#include <map>
#include <string>
#include <string_view>

#include "model/policy.h"
#include "test/sim/cluster.h"
#include "test/sim/truth.h"

namespace nlc::sim {

// Incidents begin and end only just before a sample, so the times of most facts are exact.
inline constexpr Duration kSampleInterval = 500ms;

// The latest stretch of time in which something was so.
class Stretch {
 public:
  void Set(bool on, Instant now);

  bool on() const { return until_ == kNever; }
  Instant began() const { return began_; }
  Instant until() const { return until_; }                    // kNever while it lasts
  Instant previous_start() const { return previous_start_; }  // of the one before
  Instant previous_end() const { return previous_end_; }
  Instant changed() const { return on() ? began_ : until_; }
  bool AtAnyTimeSince(Instant time) const { return until_ >= time; }
  bool EverSince(Instant time) const { return on() && began_ <= time; }

 private:
  Instant began_ = kLongAgo;
  Instant until_ = kLongAgo;
  Instant previous_start_ = kLongAgo;
  Instant previous_end_ = kLongAgo;
};

struct Path {
  Stretch port_is_silent;  // the kubelet's
  Stretch is_dark;         // and no pod answers either
  // When it went dark, not counting breaks that are too short for a probe to be sure to see.
  Instant dark_since = kLongAgo;
};

struct NodeFacts {
  Stretch off;
  Stretch gone;        // off or paused
  Stretch past_grace;  // it has been silent for long enough to get an ordinary verdict
  Stretch deleted;     // its Node is
  Stretch pod_network_down;
  Stretch shares_address;
  Stretch listening;  // on its kubelet's port
  Stretch mute;       // its kubelet sends no heartbeats
  Stretch suspect;    // mute, or in the dark for a replica, or lied about
  Stretch obscure;    // its port is silent to a replica, its address is shared, or it is lied about
  Stretch paused;     // it or the cluster
  Stretch evictions_paused;              // by either kind of pause
  Stretch proven;                        // it carries a proof of power-off, true or not
  bool proof_is_ours = false;            // the last one
  std::map<std::string, Path> paths;     // from each replica, by name
  std::map<std::string, Instant> liars;  // when each last said that it is lost
  Instant lied_about = kLongAgo;
};

// What a replica would find, if it made a readiness check on a pod.
struct PodPath {
  Stretch reacts;  // a program does, on some port
  Stretch passes;  // each of the pod's own checks that use the network
};

struct PodFacts {
  std::string node;
  std::string workload;
  std::map<std::string, PodPath> paths;  // from each replica, by name
  Stretch hidden;                        // by a NetworkPolicy, or by being slow
  Stretch serving;                       // its container does, and its readiness gates are True
  Stretch shares_address;
};

struct ClusterFacts {
  Stretch
      api_trouble;  // with the API server, or a frozen replica, until the replicas have got over it
  Stretch leaderless;  // no replica that runs holds the election's Lease
  Stretch proxied;
  Stretch lossy;         // packets are lost at random
  Stretch mass_silence;  // the hold's share of the workers may seem silent
  Stretch held;          // so a hold is possible
};

class Circumstances {
 public:
  // For how long a machine must be lost before each early step, by its pool and the mode.
  struct Waits {
    Duration withdrawal = model::kForever;
    Duration second_half = model::kForever;  // of a workload's pods
    Duration verdict = model::kForever;
  };

  Circumstances(Cluster& cluster, Truth& truth, const model::Policy& policy);

  // Call it often, and after every incident.
  void Sample();
  void OnLie(const std::string& liar, const std::string& node, bool lost);

  Instant now() const { return cluster_.world().now(); }
  const NodeFacts& Of(const std::string& node) const { return nodes_.at(node); }
  // By name, with those that are gone.
  const std::map<std::string, NodeFacts>& nodes() const { return nodes_; }
  const PodFacts& OfPod(const Object& pod) const { return pods_.at(pod.uid); }
  // By uid, with those that are gone.
  const std::map<std::string, PodFacts>& pods() const { return pods_; }
  // As it is, or as it was when it was deleted.
  const Object& NodeNamed(const std::string& name) const { return truth_.LastVersionOf(name); }
  const ClusterFacts& overall() const { return overall_; }
  model::Pool PoolOf(const Object& node) const { return truth_.PoolOf(node, &policy_); }
  bool ProofIsUrgent(const Object& node) const {
    return Of(node.name).proof_is_ours || PoolOf(node).fencing.urgent;
  }
  Waits WaitsOf(const Object& node) const;
  // Null if there is none.
  const Process* leader() const;
  const Process& SenderOf(const Request& request) const;

  // What was stored by then, the sender of this request must have known.
  Instant KnownBy(const Request& request) const;
  // When the node's silence will have lasted its grace period, as the leader must count it.
  Instant GraceEnds(const Object& node) const;
  // From when a leader has been able to act.
  Instant LedSince() const;
  // The same, with no pause or hold to make it leave this node's pods alone.
  Instant FreeSince(const Object& node) const;
  Instant FreeToEvictSince(const Object& node) const;
  // Whether every replica has had a plain view of the machine, since long enough before `from` to
  // have got over any doubt. Its own power loss or pause after that does not count.
  bool WasInPlainView(const std::string& node, Instant from) const;
  // Whether no other node has been suspect since then.
  bool IsOnlySuspect(const std::string& node, Instant since) const;

 private:
  void OnStored(const Change& change);
  void SampleAddressesAndPods();
  void SamplePod(const Object& pod);
  void SampleNode(const Object& node);
  void SamplePaths(const Object& node);
  void SampleOrders(const Object& node);
  void SampleHold();
  Duration ShortestGraceOf(const Object& node) const;
  bool HasDeadReplicasWord(const std::string& node) const;
  bool APodAnswers(const Place& from, const std::string& node) const;

  Cluster& cluster_;
  Truth& truth_;
  const model::Policy& policy_;
  const Duration grace_;
  std::map<std::string, NodeFacts> nodes_;
  Store::Objects last_versions_;          // of every Node that there has been
  std::map<std::string, PodFacts> pods_;  // by uid
  std::map<std::string, Place> places_;   // by replica
  std::map<std::string, int> holders_;    // by address
  ClusterFacts overall_;
  bool changed_ = true;           // a machine, a wire or an object, since the last sample
  Instant all_started_ = kStart;  // the containers of the machines that have booted
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_WORKLOADS_CIRCUMSTANCES_H_
