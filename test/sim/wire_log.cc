#include "test/sim/wire_log.h"

#include <algorithm>

namespace nlc::sim {

using kube::Verb;

void WireLog::OnAnswered(const Request& request, const Answer& answer, Instant now,
                         uint64_t requests_begun) {
  const bool succeeded = answer.code / 100 == 2;
  const bool is_read = request.verb == Verb::kGet || request.verb == Verb::kList;
  for (const ObjectRef& object : answer.objects) NoteObject(object, request.verb, now);
  // More than the controller may take to show that the server works, so that only clear outages
  // count.
  if ((is_read && (succeeded || answer.code == 404)) || last_news_ == now) {
    // Until its first answer, a replica knows of no node that has a pool's shorter grace period.
    const Duration shortest_gap = last_success_ == started_ ? grace_ / 4 : grace_ / 20;
    if (now - last_success_ > shortest_gap) gaps_.push_back({last_success_, now});
    last_success_ = now;
  }
  if (succeeded || answer.code == 404)
    NoteRead(request, answer, {request.began, now, requests_begun, succeeded});
  if (kube::IsWrite(request.verb)) NoteWrite(request, answer, now);
  if (request.kind == Kind::kElection && answer.is_json && succeeded)
    deposed_ = answer.objects.front()->holder != request.replica;
}

// The answer to a patch is a consistent view too.
void WireLog::NoteRead(const Request& request, const Answer& answer, Read read) {
  if (request.kind != Kind::kLease && request.kind != Kind::kNode) return;
  if (!request.name.empty()) {
    reads_[{request.kind, request.name}].push_back(read);
  } else if (request.verb == Verb::kList && request.kind == Kind::kLease) {
    if (!request.query.contains("continue")) lease_list_began_ = request.began;
    read.began = lease_list_began_;
    if (!answer.has_next_page) reads_[{Kind::kLease, ""}].push_back(read);
  }
}

void WireLog::NoteWrite(const Request& request, const Answer& answer, Instant now) {
  if (answer.code != 0 && answer.code < 500) {
    failed_writes_ = 0;
  } else if ((request.kind == Kind::kElection || request.kind == Kind::kControl) &&
             ++failed_writes_ >= 2) {
    gaps_.push_back({std::max(last_news_, started_), now, /*writes_failed=*/true});
  }
}

void WireLog::NoteObject(const ObjectRef& object, Verb shown_by, Instant now) {
  if (object->kind == Kind::kControl) controls_.emplace_back(now, object);
  if (object->kind == Kind::kPod) pods_.emplace(object->uid, shown_by);
  if (object->kind != Kind::kLease && object->kind != Kind::kNode) return;
  const std::optional<WallTime> heartbeat = object->heartbeat();
  // What a list showed is still news in a watch, if that list was never finished.
  if (std::exchange(heartbeats_[{shown_by == Verb::kList, object->kind, object->name}],
                    heartbeat) == heartbeat)
    return;
  last_news_ = now;
  failed_writes_ = 0;
}

std::optional<WireLog::Read> WireLog::RecentRead(Kind kind, const std::string& name,
                                                 const Request& write, Duration grace) const {
  std::optional<Read> last;
  for (const std::string& key : {name, std::string()}) {
    const auto reads = reads_.find({kind, key});
    if (reads == reads_.end()) continue;
    for (const Read& read : reads->second) {
      const bool usable = read.requests_begun < write.serial &&
                          write.began - read.answered <= std::max<Duration>(grace / 4, 200ms);
      if (usable && (!last || read.began > last->began)) last = read;
    }
  }
  return last;
}

Instant WireLog::OutageEnded(Instant by, Duration grace) const {
  Instant ended = by - last_success_ > grace / 4 ? by : kLongAgo;
  for (const Gap& gap : gaps_) {
    const bool known_by_then = !gap.writes_failed || gap.to < by;
    if (known_by_then && std::min(gap.to, by) - gap.from > grace / 4)
      ended = std::max(ended, std::min(gap.to, by));
  }
  return ended;
}

Duration WireLog::Uptime(Instant from, Instant to, Duration grace) const {
  Duration uptime = to - from;
  for (const Gap& gap : gaps_) {
    if (!gap.writes_failed && gap.to - gap.from > grace / 4)
      uptime -= std::max<Duration>(std::min(gap.to, to) - std::max(gap.from, from), 0s);
  }
  return uptime;
}

ObjectRef WireLog::Control(Instant by) const {
  ObjectRef last;
  for (const auto& [shown, control] : controls_) {
    if (shown < by) last = control;
  }
  return last;
}

}  // namespace nlc::sim
