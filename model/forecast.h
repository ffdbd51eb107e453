// How the Forecast RPC reaches a copy of the controller, and what comes back.

#ifndef NLC_MODEL_FORECAST_H_
#define NLC_MODEL_FORECAST_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "model/policy.h"
#include "model/snapshot.h"

namespace nlc::model {

// How far a forecast looks.
inline constexpr Duration kForecastHorizon = 24h;

// What would happen, on the clock of MonotonicNow(). kNever is for what would not.
struct Future {
  struct Node {
    Instant verdict = kNever;
    Instant tainted = kNever;
    Instant fenced = kNever;  // if a proof came now
    NodeSnapshotRef last;     // as the forecast leaves it
  };
  struct Pod {
    Instant unready = kNever;
    Instant evicted = kNever;
    Obstacle waits_because = Obstacle::kNone;  // why it is not withdrawn when its machine is lost
  };
  struct Milestone {
    Instant time;
    std::string_view reason;  // a literal
    std::string message;
  };

  Instant began;
  Instant cut_short_at = kNever;
  absl::flat_hash_map<Symbol, Node> nodes;
  absl::flat_hash_map<std::string, Pod> pods;  // by uid
  std::vector<Milestone> milestones;
};

class Forecaster {
 public:
  struct Question {
    std::vector<kube::NodeRef> dead;
    std::string policy;  // the text of a policy file; empty for the one in force
  };
  using Done = std::function<void(absl::StatusOr<Future>)>;

  virtual ~Forecaster() = default;

  // It is called on any thread and must not block. `done` is called at most once, on any thread.
  virtual void Forecast(Question question, Done done) = 0;
};

}  // namespace nlc::model

#endif  // NLC_MODEL_FORECAST_H_
