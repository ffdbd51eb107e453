#include "runtime/event_recorder.h"

#include <algorithm>
#include <utility>

#include "base/backoff.h"
#include "base/log.h"

namespace nlc::runtime {

using model::EventFate;

EventRecorder::EventRecorder(Scheduler& scheduler, kube::Client& client, model::WriterStats& stats,
                             std::function<void()> on_idle)
    : scheduler_(scheduler),
      client_(client),
      stats_(stats),
      on_idle_(std::move(on_idle)),
      retry_(scheduler, on_idle_) {}

void EventRecorder::Add(Event event) {
  if (queue_.size() >= kQueueLimit) {
    if (stats_.events[EventFate::kQueueFull]++ % kQueueLimit == 0) {
      log::Warning("Dropping Events, as their queue is full", {{"limit", kQueueLimit}});
    }
    return;
  }
  std::optional<NamedEvent> named =
      correlator_.Correlate(std::move(event), scheduler_.Now(), client_.WallNow().latest);
  if (!named) {
    ++stats_.events[EventFate::kFloodLimit];
    return;
  }
  queue_.push_back(*std::move(named));
  stats_.events_queued = static_cast<int>(queue_.size());
}

void EventRecorder::SendNext() {
  const NamedEvent& named = queue_.front();
  call_ =
      client_.Send(named.count > 1 && !original_expired_ ? RepeatEvent(named) : CreateEvent(named),
                   [this](const kube::Response& response) { OnResponse(response); });
}

void EventRecorder::OnResponse(const kube::Response& response) {
  constexpr int kMostTries = 12;
  call_.reset();
  const absl::Status& status = response.status;
  const bool transient =
      response.code == 0 || absl::IsInternal(status) || absl::IsResourceExhausted(status);
  if (status.ok() || absl::IsAborted(status)) {  // 409: an earlier try was stored after all
    Finish(EventFate::kWritten);
  } else if (absl::IsFailedPrecondition(status)) {
    Finish(EventFate::kNotLeading);
  } else if (absl::IsNotFound(status) && queue_.front().count > 1 && !original_expired_) {
    original_expired_ = true;
  } else if (transient && ++failures_ < kMostTries) {
    const Duration asked = std::min<Duration>(response.retry_after.value_or(0s), 1min);
    retry_.ArmIn(std::max(scheduler_.Jitter(Backoff(failures_, 250ms, 10s), 0.5), asked));
  } else {
    log::Debug("Dropped an Event", {{"event", queue_.front().name}, {"error", status}});
    Finish(EventFate::kFailed);
  }
  on_idle_();
}

void EventRecorder::Finish(EventFate fate) {
  ++stats_.events[fate];
  queue_.pop_front();
  stats_.events_queued = static_cast<int>(queue_.size());
  failures_ = 0;
  original_expired_ = false;
}

void EventRecorder::DropAll() {
  call_.reset();
  retry_.Disarm();
  while (!queue_.empty()) Finish(EventFate::kNotLeading);
}

}  // namespace nlc::runtime
