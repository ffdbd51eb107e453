// The cluster-wide hold. When nearly every worker is silent at once, the path from the kubelets is
// the likelier fault, and taking their pods out of service would turn it into an outage.

#ifndef NLC_CONTROLLER_CLUSTER_HOLD_H_
#define NLC_CONTROLLER_CLUSTER_HOLD_H_

#include <optional>
#include <string_view>

#include "controller/journal.h"
#include "controller/now.h"
#include "controller/settings.h"
#include "model/snapshot.h"

namespace nlc::controller {

// How much of the cluster is silent, by the cache.
struct MassSilence {
  bool mass = false;  // the hold's condition is met
  int overdue_workers = 0;
  int workers = 0;
};

// A hold as a leader has shown it on the control ConfigMap.
struct PublishedHold {
  WallTime silence_began;
  std::optional<WallTime> limit;  // absent once it is spent

  bool operator==(const PublishedHold&) const = default;
};

class Hold {
 public:
  using State = model::HoldSnapshot::State;

  struct Inputs {
    MassSilence silence;
    Instant heard_since = kLongAgo;  // see HoldQuestion
    Instant judging_since = kLongAgo;
    bool outage = false;
    Instant listed_since = kLongAgo;  // the Node and Lease caches hold reads begun at or after this
    std::optional<std::string_view> release;  // an operator's reason
  };

  explicit Hold(const Settings& settings) : settings_(settings) {}

  // Goes on with another leader's hold, or with ours from before a restart.
  void Adopt(const PublishedHold& published, const Now& now, Journal& journal);
  void Update(const Inputs& inputs, const Now& now, Journal& journal);

  State state() const { return state_; }
  bool holding() const { return state_ == State::kSuspected || state_ == State::kActive; }
  // Whether a hold has begun for the present silence, even if that hold is spent.
  bool engaged() const { return state_ == State::kActive || state_ == State::kSpent; }
  // From when a consistent read of every Node and Lease is needed, or kNever.
  Instant needs_lists_since() const { return state_ == State::kSuspected ? since_ : kNever; }
  // When the hold was suspected or adopted. Only later heartbeats show that the nodes are back.
  Instant since() const { return since_; }
  Instant silence_began() const { return silence_began_; }
  Instant limit() const { return limit_; }
  model::HoldSnapshot snapshot() const;

 private:
  void UpdateSuspicion(const Inputs& inputs, const Now& now, Journal& journal);
  void Begin(const Now& now, Journal& journal);
  void End(State next, std::string_view why, Journal& journal);
  Instant calm_ends() const { return After(calm_since_, settings_.grace().hold_lingers()); }

  Settings settings_;
  State state_ = State::kOff;
  MassSilence silence_;
  Instant silence_began_ = kNever;
  Instant since_ = kNever;
  Instant limit_ = kNever;
  Instant calm_since_ = kNever;  // since when the hold's condition has not been met
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_HOLD_H_
