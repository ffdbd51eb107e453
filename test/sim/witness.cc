#include "test/sim/witness.h"

#include <algorithm>

namespace nlc::sim {

using kube::Verb;

void Witness::OnAnswered(const Request& request, const Answer& answer, Instant now,
                         uint64_t requests_begun) {
  const bool succeeded = answer.code / 100 == 2;
  const bool is_read = request.verb == Verb::kGet || request.verb == Verb::kList;
  for (const ObjectRef& object : answer.objects) NoteObject(object, request.verb, now);
  // More than the controller may take for proof, so that only clear outages count.
  if ((is_read && (succeeded || answer.code == 404)) || last_news_ == now) {
    if (now - last_proof_ > grace_ / 4) outages_.emplace_back(last_proof_ + grace_ / 4, now);
    last_proof_ = now;
  }
  if (succeeded || answer.code == 404)
    NoteRead(request, answer, {request.began, now, requests_begun});
  if (kube::IsWrite(request.verb)) NoteWrite(request, answer, now);
  if (request.kind == Kind::kElection && answer.is_json && succeeded)
    deposed_ = answer.objects.front()->holder != request.replica;
}

// The answer to a patch is a consistent view too.
void Witness::NoteRead(const Request& request, const Answer& answer, Read read) {
  if (request.kind != Kind::kLease && request.kind != Kind::kNode) return;
  if (!request.name.empty()) {
    reads_[{request.kind, request.name}].push_back(read);
  } else if (request.verb == Verb::kList && request.kind == Kind::kLease) {
    if (!request.query.contains("continue")) lease_list_began_ = request.began;
    read.began = lease_list_began_;
    if (!answer.has_next_page) reads_[{Kind::kLease, ""}].push_back(read);
  }
}

void Witness::NoteWrite(const Request& request, const Answer& answer, Instant now) {
  if (answer.code != 0 && answer.code < 500) {
    failed_writes_ = 0;
  } else if (request.kind != Kind::kEvent && ++failed_writes_ >= 3 &&
             now > After(last_news_, grace_ / 4)) {
    outages_.emplace_back(now + 1ns, now);
  }
}

void Witness::NoteObject(const ObjectRef& object, Verb shown_by, Instant now) {
  if (object->kind == Kind::kControl) controls_.emplace_back(now, object);
  if (object->kind == Kind::kPod) uids_.insert(object->uid);
  if (object->kind != Kind::kLease && object->kind != Kind::kNode) return;
  const std::optional<WallTime> heartbeat = object->heartbeat();
  // What a list showed is still news in a watch, if that list was never finished.
  if (std::exchange(heartbeats_[{shown_by == Verb::kList, object->kind, object->name}],
                    heartbeat) == heartbeat)
    return;
  last_news_ = now;
  failed_writes_ = 0;
}

std::optional<Witness::Read> Witness::RecentRead(Kind kind, const std::string& name,
                                                 const Request& write) const {
  std::optional<Read> last;
  for (const std::string& key : {name, std::string()}) {
    const auto reads = reads_.find({kind, key});
    if (reads == reads_.end()) continue;
    for (const Read& read : reads->second) {
      const bool usable =
          read.requests_begun < write.serial && write.began - read.answered <= grace_ / 4;
      if (usable && (!last || read.began > last->began)) last = read;
    }
  }
  return last;
}

Instant Witness::OutageEnded(Instant by) const {
  Instant ended = by - last_proof_ > grace_ / 4 ? by : kLongAgo;
  for (const auto& [from, to] : outages_) {
    if (from <= by) ended = std::max(ended, std::min(to, by));
  }
  return ended;
}

ObjectRef Witness::Control(Instant by) const {
  ObjectRef last;
  for (const auto& [shown, control] : controls_) {
    if (shown < by) last = control;
  }
  return last;
}

}  // namespace nlc::sim
