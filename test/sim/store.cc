#include "test/sim/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace nlc::sim {

ObjectRef Store::Find(Kind kind, std::string_view name) const {
  const auto it = objects_[kind].find(name);
  return it == objects_[kind].end() ? nullptr : it->second;
}

std::vector<ObjectRef> Store::PodsOn(std::string_view node) const {
  std::vector<ObjectRef> pods;
  for (const auto& [name, pod] : objects_[Kind::kPod]) {
    if (pod->node == node) pods.push_back(pod);
  }
  return pods;
}

ObjectRef Store::Put(Object object, const Author& author) {
  ObjectRef before = Find(object.kind, object.name);
  if (before == nullptr) {
    object.uid = fmt::format("uid-{}", ++uids_);
    object.created = std::chrono::floor<std::chrono::seconds>(world_.wall());
  } else if (*before == object) {
    return before;
  }
  object.version = version() + 1;
  const Change change{before, std::make_shared<const Object>(std::move(object)), version() + 1,
                      world_.now()};
  log_.push_back(change);
  Apply(change, author);
  return change.after;
}

void Store::Edit(Kind kind, std::string_view name, const Author& author,
                 const std::function<void(Object&)>& edit) {
  const ObjectRef stored = Find(kind, name);
  if (stored == nullptr) return;
  Object object = *stored;
  edit(object);
  Put(std::move(object), author);
}

void Store::Remove(Kind kind, std::string_view name, const Author& author) {
  const Change change{Find(kind, name), nullptr, version() + 1, world_.now()};
  if (change.before == nullptr) return;
  log_.push_back(change);
  Apply(change, author);
}

void Store::RemovePod(Object pod, const Author& author) {
  if (!pod.has_finalizer) return Remove(Kind::kPod, pod.name, author);
  if (pod.removed) return;
  pod.removed = true;
  if (pod.phase == "Running") pod.phase = "Failed";
  Put(std::move(pod), author);
}

std::span<const Change> Store::ChangesAfter(uint64_t version) const {
  return std::span(log_).subspan(std::min<size_t>(version - kFirstVersion, log_.size()));
}

std::pair<Store::Objects, uint64_t> Store::AsOf(Kind kind, Instant then) const {
  Objects objects = objects_[kind];
  auto change = log_.rbegin();
  for (; change != log_.rend() && change->at > then; ++change) {
    if (change->subject().kind != kind) continue;
    objects.erase(change->subject().name);
    if (change->before != nullptr) objects[change->before->name] = change->before;
  }
  return {std::move(objects), change != log_.rend() ? change->version : kFirstVersion};
}

void Store::RestoreTo(Instant snapshot) {
  std::map<std::pair<Kind, std::string>, ObjectRef> restored;
  for (; !log_.empty() && log_.back().at > snapshot; log_.pop_back())
    restored[{log_.back().subject().kind, log_.back().subject().name}] = log_.back().before;
  for (const auto& [key, object] : restored) {
    const ObjectRef lost = Find(key.first, key.second);
    if (lost != nullptr && (object == nullptr || object->uid != lost->uid))
      Apply({lost, nullptr, version(), world_.now()}, {kByRestore});
    if (object != nullptr)
      Apply({Find(key.first, key.second), object, version(), world_.now()}, {kByRestore});
  }
}

void Store::Apply(const Change& change, const Author& author) {
  const Object& subject = change.subject();
  if (change.after != nullptr) {
    objects_[subject.kind][subject.name] = change.after;
  } else {
    objects_[subject.kind].erase(subject.name);
  }
  if (world_.keeps_timeline() && (!is_twin() || author.name == kByBuiltIn)) {
    std::string text = DescribeChange(change.before.get(), change.after.get());
    const bool routine = text.empty() || subject.kind == Kind::kTimeline ||
                         (subject.kind == Kind::kLease && change.after != nullptr);
    if (subject.kind == Kind::kLease && author.request != nullptr)
      text = fmt::format("lease {}: moved on", subject.name);
    if (text.empty()) text = fmt::format("{} {}: renewed", Name(subject.kind), subject.name);
    world_.Note(routine ? Line::Kind::kHeartbeat : Line::Kind::kStored,
                is_twin() ? twin_ : author.name, std::move(text));
  }
  for (const Listener& listener : listeners_) listener(change, author);
}

}  // namespace nlc::sim
