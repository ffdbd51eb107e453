// Drives the controller on the event loop: gives it the time, pulls actions from its lanes in order
// of urgency whenever one can be sent, and reports what came of them.

#ifndef NLC_RUNTIME_WRITER_H_
#define NLC_RUNTIME_WRITER_H_

#include <functional>
#include <list>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/scheduler.h"
#include "base/token_bucket.h"
#include "controller/controller.h"
#include "kube/client/client.h"
#include "runtime/event_recorder.h"
#include "runtime/requests.h"

namespace nlc::runtime {

// Answers go to the caches, which pass on to the controller whatever is news.
class Caches {
 public:
  virtual ~Caches() = default;

  // `body` is the object that the action read or patched.
  virtual absl::Status Absorb(const Action& action, std::string_view body) = 0;
  virtual void AbsorbAbsence(const Action& action) = 0;
  virtual void Reload(Reloads reloads) = 0;
};

class Writer {
 public:
  struct Options {
    Settings settings;
    bool awaits_policy = false;
    Home home;
  };

  // `on_pass` is called after each pass over the lanes.
  Writer(Scheduler& scheduler, kube::Client& client, const kube::WriteGate& gate, Caches& caches,
         Options options, std::function<void()> on_pass);

  // The controller, brought up to the present.
  Controller& controller();
  // The same, for telling it something. A pass follows on this turn of the loop.
  Controller& Inform();

  // Losing the lead also cancels the writes in flight, and drops the queued Events.
  void SetLeading(bool leading);
  void Record(Event event);

  const WriterStats& stats() const { return stats_; }

 private:
  struct Flight {
    Action action;
    std::unique_ptr<kube::Call> call;
    bool hangs = false;  // it has given up its place in its lane
  };
  using Flights = std::list<Flight>;

  void Pass();
  void CancelWrites(std::string_view why, absl::FunctionRef<bool(const Action&)> which);
  void ReviewSlowRequests();
  bool Serve(Lane lane);
  bool HasRoom(Lane lane);
  bool MaySend(Lane lane);
  void Send(Action action);
  void OnResponse(Flights::iterator flight, const kube::Response& response);
  Outcome OutcomeOf(const Action& action, const kube::Response& response);
  void Land(Flights::iterator flight, const Outcome& outcome);
  void Log(const Action& action, const Outcome& outcome);
  void Observe(const kube::Request& request, const kube::Response& response);
  void FlushJournal();

  Scheduler& scheduler_;
  kube::Client& client_;
  const kube::WriteGate& gate_;
  Caches& caches_;
  const Options options_;
  const std::function<void()> on_pass_;

  Controller controller_;
  WriterStats stats_;
  EventRecorder events_;
  Flights flights_;
  EnumArray<Lane, int, kLaneCount> in_flight_{};
  EnumArray<Lane, int, kLaneCount> hanging_{};
  struct {
    Instant sent = kLongAgo;
    Duration took{};
  } last_read_;  // that was answered
  Instant read_asked_at_ = kLongAgo;
  Instant verdicts_quiet_from_ = kLongAgo;
  // The server asked this lane to wait, so less urgent ones do too.
  EnumArray<Lane, Instant, kLaneCount> throttled_until_{};
  TokenBucket failure_logs_{/*per_second=*/5, /*burst=*/50};
  Timer pass_;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_WRITER_H_
