// Pulls actions from the controller, the most urgent first, whenever one can be sent, and reports
// what came of them.

#ifndef NLC_RUNTIME_WRITER_H_
#define NLC_RUNTIME_WRITER_H_

#include <functional>
#include <list>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/scheduler.h"
#include "fencing/agents.h"
#include "kube/client/client.h"
#include "runtime/action_log.h"
#include "runtime/core.h"
#include "runtime/event_recorder.h"
#include "runtime/informers.h"
#include "runtime/limiter.h"
#include "runtime/requests.h"

namespace nlc::runtime {

class Writer {
 public:
  // `on_pass` is called after each pass over the priorities.
  Writer(Scheduler& scheduler, kube::Client& client, const kube::WriteGate& gate, Core& core,
         Informers& informers, fencing::Agents* agents, const controller::Settings& settings,
         Home home, std::function<void()> on_pass);

  // Asks for a pass on this turn of the loop.
  void Wake() { pass_.ArmBy(scheduler_.Now()); }
  // Losing the lead also cancels the writes in flight, and drops the queued Events.
  void SetLeading(bool leading);
  // Does with the fact what the table in model/facts.cc says.
  void Record(model::Fact fact);
  std::vector<model::Fact> TakeTimelineFacts();

  const model::WriterStats& stats() const { return stats_; }

 private:
  struct Flight {
    controller::Action action;
    std::unique_ptr<kube::Call> call;
    std::unique_ptr<fencing::Run> run;  // in its place, for a fence agent
    bool hangs = false;                 // it has given up its place
  };
  using Flights = std::list<Flight>;

  void Pass();
  void TendSlowRequests(controller::Controller& controller);
  bool Serve(controller::Priority priority, controller::Controller& controller);
  bool HasCome(Instant when);
  void Send(controller::Action sent);
  void RunAgent(Flights::iterator flight, const controller::CallAgent& call);
  void OnResponse(Flights::iterator flight, const kube::Response& response);
  void CancelWrites(std::string_view why, absl::FunctionRef<bool(const controller::Action&)> which);
  void Land(Flights::iterator flight, const controller::Outcome& outcome);
  void FlushJournal(controller::Controller& controller);

  Scheduler& scheduler_;
  kube::Client& client_;
  const kube::WriteGate& gate_;
  Core& core_;
  Informers& informers_;
  fencing::Agents* const agents_;
  const model::FlagGrace grace_;
  const bool dry_run_;
  const Home home_;
  const std::function<void()> on_pass_;

  model::WriterStats stats_;
  EventRecorder events_;
  Limiter limiter_{client_};
  ActionLog log_;
  bool leading_ = false;
  std::vector<model::Fact> for_timeline_;
  Flights flights_;             // the oldest first
  controller::Read last_read_;  // of this process, that the server answered
  Instant check_asked_at_ = kLongAgo;
  Instant found_mute_at_ = kLongAgo;  // when a request last timed out on the writes' connection
  Timer pass_;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_WRITER_H_
