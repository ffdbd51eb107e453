// One run of the controller: a real Replica, with clocks of its own and the simulated network.

#ifndef NLC_TEST_SIM_PROCESS_H_
#define NLC_TEST_SIM_PROCESS_H_

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/scheduler.h"
#include "controller/settings.h"
#include "election/election_settings.h"
#include "kube/client/client.h"
#include "model/policy.h"
#include "model/snapshot_board.h"
#include "test/sim/bmcs.h"
#include "test/sim/network.h"
#include "test/sim/sockets.h"

namespace nlc::controller {
class Controller;
}  // namespace nlc::controller
namespace nlc::runtime {
class Forecaster;
class Replica;
}  // namespace nlc::runtime

namespace nlc::sim {

struct Flags {
  controller::Settings controller;
  election::ElectionSettings election;  // its namespace and name are not used
  kube::Client::Options client;
  bool has_policy_file = false;
};

class Process final : public Scheduler, private kube::Transport {
 public:
  Process(World& world, Network& network, Machines& machines, Bmcs& bmcs, const Faults& faults,
          std::string name, std::string identity, const Flags& flags, Duration clock_error);
  ~Process() override;

  Instant Now() const override { return world_.now() + origin_; }
  WallTime WallNow() const override;
  // The true time of an Instant from this process, such as one in a snapshot.
  Instant TrueTime(Instant local) const { return After(local, -origin_); }

  // Runs `task` on its event loop: now, or when it is no longer paused, or never if it is dead.
  void Post(std::function<void()> task);
  // Call it when a pause may have ended.
  void Run();

  void SetPolicy(const absl::StatusOr<model::Policy>& policy);
  void set_clock_error(Duration error) { clock_error_ = error; }
  void Kill();  // SIGKILL
  void Stop();  // SIGTERM

  // Of a process that runs.
  controller::Controller& core();
  runtime::Forecaster& forecaster();
  bool paused() const { return faults_.Active(Fault::kProcessPaused, name_); }
  bool running() const { return replica_ != nullptr; }
  const std::string& name() const { return name_; }
  const std::string& identity() const { return identity_; }
  const Place& place() const { return sockets_.place(); }
  Instant started() const { return started_; }
  const model::SnapshotBoard& board() const { return board_; }
  // Null while it awaits its first.
  const std::shared_ptr<const model::Policy>& policy() const { return policy_; }
  // When the connection for such a request was opened, or kNever. As in the real transport, there
  // is one for watches, one for the lists of each kind, and one for all else.
  Instant& connected(const Request& request);

 private:
  std::unique_ptr<kube::Exchange> Start(kube::HttpRequest request,
                                        kube::Receiver& receiver) override;
  void CaptureLog();

  World& world_;
  Network& network_;
  const Faults& faults_;
  const std::string name_;
  const std::string identity_;
  const Instant started_;
  const Duration origin_;
  Duration clock_error_;
  std::map<std::string_view, Instant> connected_;
  std::deque<std::function<void()>> inbox_;
  Instant wake_ = kNever;
  bool stopping_ = false;
  std::shared_ptr<const model::Policy> policy_;
  model::SnapshotBoard board_;
  Sockets sockets_;
  Agents agents_;
  std::unique_ptr<runtime::Replica> replica_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_PROCESS_H_
