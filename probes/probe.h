// What this replica sees of one machine. It keeps an idle connection to the kubelet's port, or
// polls while there can be none, and makes a fresh try when either goes unanswered. A connection
// that falls silent is kept, as its resuming shows that the machine ran all along.
//
// Where answers have been prompt, one late keep-alive starts two quick tries, and a loss is found
// in about a second. A path that loses packets or is slow would make that a false alarm, so after
// any late keep-alive it takes two unanswered ones and a try of ordinary length.
//
//   not yet tried ── an answer ──▶ answers ── silence ──▶ in doubt ── witnesses answer ──▶ lost
//         │                           ▲                      └── they do not ──▶ blind ──┘ │
//         └──▶ never answered ────────┴───────────────────── an answer ──────────────────────┘

#ifndef NLC_PROBES_PROBE_H_
#define NLC_PROBES_PROBE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "base/token_bucket.h"
#include "model/probes.h"
#include "probes/network.h"

namespace nlc::probes {

class Prober;

inline constexpr Duration kTryTakes = 1s;

// Fresh tries of a few other workers, which show whether this replica can see at all.
struct Witnesses {
  Instant began;
  bool answered = false;
  std::map<std::string, std::unique_ptr<Connection>> unanswered;  // by node
};

class Probe {
 public:
  static constexpr int kMostPods = 3;

  Probe(Scheduler& scheduler, Prober& owner, model::ProbeOrder order, IpAddress address);

  // Tries a machine that does not answer now, whatever try was under way or planned.
  void TryAgain();
  // The machine did not answer as a witness, so it is in doubt until its own probe can tell. That
  // shows a wide loss as such when its first machine is found.
  void Suspect();

  // The node's address and port must be the same.
  void set_order(model::ProbeOrder order) { order_ = std::move(order); }
  const model::ProbeOrder& order() const { return order_; }
  const IpAddress& address() const { return address_; }
  uint16_t port() const;
  const model::ProbeState& state() const { return state_; }
  bool ever_answered() const { return ever_answered_; }

 private:
  // Whom a try goes to. Each includes those before it.
  enum class Reach : uint8_t { kNode, kPods, kWitnesses };
  enum class Phase : uint8_t { kResting, kBooked, kTrying, kConnected };

  // A connection to the kubelet's port, from its try on.
  struct Line {
    std::unique_ptr<Connection> connection;
    uint64_t number = 0;
    Instant opened = kNever;
    bool silent = false;
  };

  struct Round {
    Instant began;
    bool pod_answered = false;
    bool could_not_try = false;
    std::vector<std::unique_ptr<Connection>> pods;
    std::shared_ptr<const Witnesses> witnesses;
  };

  void OnTimer();
  void Begin();
  void OnNodeEvent(Network::Event event);
  void OnSilentLineEvent(Network::Event event);
  void OnConnected();
  void OnPodEvent(Network::Event event);
  void OnHangUp();
  void OnSilence();
  void Doubt(Reach reach = Reach::kWitnesses);
  // Ends whatever is under way, and tries again after a pause.
  void Rest(Duration pause, Reach next);
  void Find(model::Finding finding, Instant failed_try = kLongAgo);
  void Publish(model::ProbeState state);

  Scheduler& scheduler_;
  Prober& owner_;
  model::ProbeOrder order_;
  const IpAddress address_;
  model::ProbeState state_;
  Phase phase_ = Phase::kResting;
  Reach reach_ = Reach::kNode;
  bool ever_answered_ = false;
  bool was_blind_ = false;
  bool hung_up_ = false;  // and has not refused since
  bool hurried_ = false;  // the next try comes out of the urgent budget
  bool port_was_open_ = false;
  int quick_tries_ = 0;             // that are left
  Instant prompt_from_ = kLongAgo;  // from then on, a late keep-alive starts quick tries
  Instant port_closed_at_ = kLongAgo;
  int silences_ = 0;  // of a machine that has never answered
  TokenBucket reopenings_{/*per_second=*/1.0 / 3600, /*burst=*/3};
  uint64_t lines_ = 0;
  Line line_;
  Line silent_line_;  // the oldest that may yet resume
  std::unique_ptr<Round> round_;
  Timer timer_;  // ends the phase
};

}  // namespace nlc::probes

#endif  // NLC_PROBES_PROBE_H_
