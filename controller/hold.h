// The cluster-wide hold. When nearly every worker is silent at once, the path from the kubelets is
// the likelier fault, and taking their pods out of service would turn it into an outage.

#ifndef NLC_CONTROLLER_HOLD_H_
#define NLC_CONTROLLER_HOLD_H_

#include <optional>
#include <string_view>

#include "controller/journal.h"
#include "controller/now.h"
#include "controller/settings.h"
#include "controller/snapshot.h"

namespace nlc::controller {

// How much of the cluster is silent, by the cache.
struct Silence {
  bool mass = false;  // the hold's condition is met
  // It may be met but cannot be known yet: some nodes are overdue, and since a start or an outage
  // too few of the rest have been heard.
  bool possible = false;
  int overdue_workers = 0;
  int workers = 0;
};

class Hold {
 public:
  struct Inputs {
    Silence silence;
    bool outage = false;
    Instant listed_since = kLongAgo;  // the Node and Lease caches hold reads begun at or after this
    std::optional<std::string_view> release;  // an operator's reason
    std::optional<WallTime> published_limit;  // of a hold from before a restart
  };

  Hold(const Settings& settings, Journal& journal, Stats& stats)
      : settings_(settings), journal_(journal), stats_(stats) {}

  void Update(const Inputs& inputs, const Now& now);

  bool holding() const { return state_ == State::kSuspected || state_ == State::kActive; }
  // From when a consistent read of every Node and Lease is needed, or kNever.
  Instant needs_lists_since() const { return state_ == State::kSuspected ? mass_since_ : kNever; }
  Instant NextWake() const { return snapshot().until; }
  HoldSnapshot snapshot() const;
  Instant limit() const { return limit_; }

 private:
  using State = HoldSnapshot::State;

  void UpdateSuspicion(const Inputs& inputs, const Now& now);
  void Begin(const Inputs& inputs, const Now& now);
  void End(State next, std::string_view why);
  Instant calm_ends() const { return After(calm_since_, settings_.grace_period); }

  const Settings& settings_;
  Journal& journal_;
  Stats& stats_;

  State state_ = State::kOff;
  Silence silence_;
  Instant since_ = kNever;
  Instant limit_ = kNever;
  // One of these is kNever.
  Instant mass_since_ = kNever;
  Instant calm_since_ = kLongAgo;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_HOLD_H_
