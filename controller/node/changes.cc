#include "controller/node/changes.h"

#include <utility>

#include "controller/rules/edit.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using model::Transition;

// An identifier that appears or vanishes says nothing about the machine.
bool Differs(const Symbol& before, const Symbol& after) {
  return !before.empty() && !after.empty() && before != after;
}

void NoteMachine(History& history, const kube::Node& before, const kube::Node& after, WallTime now,
                 Journal& journal) {
  using enum Transition::Kind;
  const kube::SystemInfo& was = before.system;
  const kube::SystemInfo& is = after.system;
  const auto record_change = [&](Transition::Kind kind, std::string_view what, const Symbol& from,
                                 const Symbol& to) {
    std::string detail = fmt::format("the {} changed from {} to {}", what, *from, *to);
    journal.Info(kind == kReplaced ? "A node's machine was replaced" : "A node rebooted",
                 {{"node", after.name}, {"reason", detail}});
    history.Add({kind, now, std::move(detail)});
  };
  const bool back =
      before.ready() == kube::ConditionStatus::kUnknown && after.ready() != before.ready();
  // A kubelet may post its new boot ID before it posts Ready.
  const Transition::Kind last = history.Share()->back().kind;
  const bool explained = last == kRebooted || last == kReplaced;
  if (Differs(was.machine_id, is.machine_id)) {
    record_change(kReplaced, "machine ID", was.machine_id, is.machine_id);
  } else if (Differs(was.system_uuid, is.system_uuid)) {
    record_change(kReplaced, "system UUID", was.system_uuid, is.system_uuid);
  } else if (Differs(was.boot_id, is.boot_id)) {
    record_change(kRebooted, "boot ID", was.boot_id, is.boot_id);
  } else if (back && !explained && !is.boot_id.empty() && is.boot_id == was.boot_id) {
    history.Add({kNetworkGap, now, "the boot ID is the same, so the machine kept running"});
  }
}

void NoteReadiness(History& history, const kube::Node& before, const kube::Node& after,
                   WallTime now, Journal& journal) {
  using enum Transition::Kind;
  const kube::NodeCondition* ready = after.FindCondition(kube::kReady);
  if (ready == nullptr || ready->status == before.ready() ||
      ready->status == kube::ConditionStatus::kAbsent)
    return;
  journal.Info("A node's Ready condition changed", {{"node", after.name},
                                                    {"from", kube::Name(before.ready())},
                                                    {"to", kube::Name(ready->status)},
                                                    {"reason", ready->reason}});
  if (ready->status == kube::ConditionStatus::kTrue) {
    history.Add({kReady, now, fmt::format("it was {}", kube::Name(before.ready()))});
  } else {
    history.Add({ready->status == kube::ConditionStatus::kFalse ? kNotReady : kUnknown, now,
                 *ready->message});
  }
}

// Notes each NoExecute taint that `these` has and `those` lacks.
void NoteTaints(History& history, Transition::Kind kind, const kube::Node& these,
                const kube::Node& those, WallTime now) {
  for (const kube::Taint& taint : these.taints) {
    if (*taint.effect == kube::kNoExecute && those.FindTaint(taint.key, taint.effect) == nullptr) {
      history.Add({kind, now, Describe(taint)});
    }
  }
}

}  // namespace

void History::Add(Transition transition) {
  constexpr size_t kMostEntries = 16;
  std::vector<Transition> entries = entries_ != nullptr ? *entries_ : std::vector<Transition>();
  if (entries.size() == kMostEntries) entries.erase(entries.begin());
  entries.push_back(std::move(transition));
  entries_ = std::make_shared<const std::vector<Transition>>(std::move(entries));
}

void History::OnFirstSight(const kube::Node& node, WallTime now) {
  Add({Transition::Kind::kFirstSeen, now, fmt::format("Ready was {}", kube::Name(node.ready()))});
}

void History::OnChange(const kube::Node& before, const kube::Node& after, WallTime now,
                       Journal& journal) {
  NoteMachine(*this, before, after, now, journal);
  NoteReadiness(*this, before, after, now, journal);
  NoteTaints(*this, Transition::Kind::kUntainted, before, after, now);
  NoteTaints(*this, Transition::Kind::kTainted, after, before, now);
}

}  // namespace nlc::controller
