#include "test/sim/twin.h"

#include <algorithm>
#include <utility>

namespace nlc::sim {
namespace {

// What the operator changed, and nothing of what a controller had written before.
void CopyEdit(const Object& before, const Object& after, Object& copy) {
  copy.labels = after.labels;
  copy.unschedulable = after.unschedulable;
  copy.tolerations = after.tolerations;
  for (const Taint& taint : before.taints) {
    if (std::ranges::count(after.taints, taint) == 0) std::erase(copy.taints, taint);
  }
  for (const Taint& taint : after.taints) {
    if (std::ranges::count(before.taints, taint) == 0) copy.taints.push_back(taint);
  }
  for (const Condition& condition : after.conditions) {
    if (std::ranges::count(before.conditions, condition) == 0)
      copy.ConditionOf(condition.type) = condition;
  }
}

}  // namespace

Twin::Twin(World& world, Store& original, const Faults& faults, std::string name,
           const BuiltIn::Options& options)
    : store_(world, std::move(name)), built_in_(world, store_, faults, options) {
  original.AddListener([this](const Change& change, const Author& author) {
    if (author.name == kByOperator && change.subject().kind <= Kind::kPod) Copy(change);
  });
}

void Twin::Copy(const Change& change) {
  const Object& subject = change.subject();
  if (change.before != nullptr && change.after != nullptr) {
    return store_.Edit(subject.kind, subject.name, {kByOperator},
                       [&](Object& copy) { CopyEdit(*change.before, subject, copy); });
  }
  // A namesake may still be here, though a replica has deleted it there.
  store_.Remove(subject.kind, subject.name, {kByOperator});
  if (change.after != nullptr) store_.Put(subject, {kByOperator});
}

}  // namespace nlc::sim
