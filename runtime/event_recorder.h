// Posts Events one at a time from a bounded queue. They never hold anything up, and are the first
// thing dropped under load.

#ifndef NLC_RUNTIME_EVENT_RECORDER_H_
#define NLC_RUNTIME_EVENT_RECORDER_H_

#include <deque>
#include <functional>
#include <memory>

#include "base/scheduler.h"
#include "kube/client/client.h"
#include "model/stats.h"
#include "runtime/event_correlator.h"

namespace nlc::runtime {

class EventRecorder {
 public:
  // Room for a zone's worth of pods.
  static constexpr size_t kQueueLimit = 4096;

  // `on_idle` is called when SendNext may have something new to do.
  EventRecorder(Scheduler& scheduler, kube::Client& client, model::WriterStats& stats,
                std::function<void()> on_idle);

  void Add(Event event);
  bool empty() const { return queue_.empty(); }
  bool wants_to_send() const { return !queue_.empty() && call_ == nullptr && !retry_.armed(); }
  // Requires wants_to_send().
  void SendNext();
  void DropAll();

 private:
  void OnResponse(const kube::Response& response);
  void Finish(model::EventFate fate);

  Scheduler& scheduler_;
  kube::Client& client_;
  model::WriterStats& stats_;
  const std::function<void()> on_idle_;
  EventCorrelator correlator_;
  std::deque<NamedEvent> queue_;

  // Of the first in the queue.
  std::unique_ptr<kube::Call> call_;
  int failures_ = 0;
  bool original_expired_ = false;
  Timer retry_;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_EVENT_RECORDER_H_
