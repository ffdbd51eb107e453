#include "controller/node/history.h"

#include <algorithm>
#include <utility>

#include "controller/node/taints.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

// An identifier that appears or vanishes says nothing about the machine.
bool Differs(const Symbol& before, const Symbol& after) {
  return !before.empty() && !after.empty() && before != after;
}

void RecordMachine(NodeRecord& record, const kube::Node& before, WallTime now, Journal& journal) {
  using enum Transition::Kind;
  const kube::SystemInfo& was = before.system;
  const kube::SystemInfo& is = record.node->system;
  const auto record_change = [&](Transition::Kind kind, std::string_view what, const Symbol& from,
                                 const Symbol& to) {
    std::string detail = fmt::format("the {} changed from {} to {}", what, *from, *to);
    journal.Info(kind == kReplaced ? "A node's machine was replaced" : "A node rebooted",
                 {{"node", record.name}, {"reason", detail}});
    AddToHistory(record, {kind, now, std::move(detail)});
  };
  const bool back =
      before.ready() == kube::ConditionStatus::kUnknown && record.node->ready() != before.ready();
  // A kubelet may post its new boot ID before it posts Ready.
  const bool explained =
      record.history->back().kind == kRebooted || record.history->back().kind == kReplaced;
  if (Differs(was.machine_id, is.machine_id)) {
    record_change(kReplaced, "machine ID", was.machine_id, is.machine_id);
  } else if (Differs(was.system_uuid, is.system_uuid)) {
    record_change(kReplaced, "system UUID", was.system_uuid, is.system_uuid);
  } else if (Differs(was.boot_id, is.boot_id)) {
    record_change(kRebooted, "boot ID", was.boot_id, is.boot_id);
  } else if (back && !explained && !is.boot_id.empty() && is.boot_id == was.boot_id) {
    AddToHistory(record,
                 {kNetworkGap, now, "the boot ID is the same, so the machine kept running"});
  }
}

void RecordReadiness(NodeRecord& record, const kube::Node& before, WallTime now, Journal& journal) {
  using enum Transition::Kind;
  const kube::NodeCondition* ready = record.node->FindCondition(kube::kReady);
  if (ready == nullptr || ready->status == before.ready() ||
      ready->status == kube::ConditionStatus::kAbsent)
    return;
  journal.Info("A node's Ready condition changed", {{"node", record.name},
                                                    {"from", kube::Name(before.ready())},
                                                    {"to", kube::Name(ready->status)},
                                                    {"reason", ready->reason}});
  if (ready->status == kube::ConditionStatus::kTrue) {
    AddToHistory(record, {kReady, now, fmt::format("it was {}", kube::Name(before.ready()))});
  } else {
    AddToHistory(record, {ready->status == kube::ConditionStatus::kFalse ? kNotReady : kUnknown,
                          now, *ready->message});
  }
}

// Records each NoExecute taint that `these` has and `those` lacks.
void RecordTaints(NodeRecord& record, Transition::Kind kind, const kube::Node& these,
                  const kube::Node& those, WallTime now) {
  for (const kube::Taint& taint : these.taints) {
    if (*taint.effect == kube::kNoExecute && those.FindTaint(taint.key, taint.effect) == nullptr) {
      AddToHistory(record, {kind, now, Describe(taint)});
    }
  }
}

}  // namespace

void AddToHistory(NodeRecord& record, Transition transition) {
  // A copy, because snapshots share the old one.
  std::vector<Transition> history;
  if (record.history != nullptr) history = *record.history;
  if (history.size() == kHistoryLength) history.erase(history.begin());
  history.push_back(std::move(transition));
  record.history = std::make_shared<const std::vector<Transition>>(std::move(history));
}

void RecordFirstSight(NodeRecord& record, WallTime now) {
  AddToHistory(record, {Transition::Kind::kFirstSeen, now,
                        fmt::format("Ready was {}", kube::Name(record.node->ready()))});
}

void RecordTransitions(NodeRecord& record, const kube::Node& before, WallTime now,
                       Journal& journal) {
  RecordMachine(record, before, now, journal);
  RecordReadiness(record, before, now, journal);
  RecordTaints(record, Transition::Kind::kUntainted, before, *record.node, now);
  RecordTaints(record, Transition::Kind::kTainted, *record.node, before, now);
}

}  // namespace nlc::controller
