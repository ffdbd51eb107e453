#include "model/facts.h"

#include <fmt/args.h>

#include <algorithm>

namespace nlc::model {
namespace {

// Events from the first two components have upstream's words, which tools match on.
constexpr std::string_view kNodeController = "node-controller";
constexpr std::string_view kTaintController = "taint-eviction-controller";
constexpr std::string_view kUs = "node-lifecycle-controller";
constexpr bool kNormal = false;
constexpr bool kWarn = true;
constexpr bool kOnlyInTrouble = true;
constexpr FactRule::Log kReadyChanged = {.line = "A node's Ready condition changed"};

log::Fields FieldsOf(const Fact& fact) {
  log::Fields fields;
  if (fact.pod != nullptr) fields.emplace_back("pod", kube::FullName(*fact.pod));
  if (fact.node != nullptr) fields.emplace_back("node", fact.node->name);
  if (!fact.reason.empty()) fields.emplace_back("reason", fact.reason);
  fields.insert(fields.end(), fact.details.begin(), fact.details.end());
  return fields;
}

}  // namespace

// NOLINTNEXTLINE(readability-function-size): a table, as a switch so that it lacks no kind.
FactRule RuleOf(Fact::Kind kind) {
  using enum Fact::Kind;
  using enum log::Level;
  switch (kind) {
    case kNodeRegistered:
      return {.event = {kNodeController, kNormal, "RegisteredNode",
                        "Node {node} event: Registered Node {node} in Controller"}};
    case kNodeUnregistered:
      return {.event = {kNodeController, kNormal, "RemovingNode",
                        "Node {node} event: Removing Node {node} from Controller"}};
    case kNodeDeleted:
      return {.log = {kInfo, "A node was deleted"}, .entry = {"NODE_DELETED", kOnlyInTrouble}};
    case kRebooted:
      return {.log = {kInfo, "A node rebooted"}, .entry = {"NODE_REBOOTED"}};
    case kReplaced:
      return {.log = {kInfo, "A node's machine was replaced"}, .entry = {"MACHINE_REPLACED"}};
    case kNetworkGap:
      return {.entry = {"NETWORK_GAP"}};
    case kVerdict:
      return {.log = kReadyChanged,
              .event = {kNodeController, kNormal, "NodeNotReady",
                        "Node {node} status is now: NodeNotReady"},
              .entry = {"VERDICT"}};
    case kVerdictOnNewNode:
      return {.log = kReadyChanged, .entry = {"VERDICT"}};
    case kVerdictRehearsed:
      return {.entry = {"VERDICT"}};
    case kVerdictAverted:
      return {.log = {kDebug, "The confirming read found a heartbeat"},
              .counter = &Stats::verdicts_averted};
    case kNotReady:
      return {.log = kReadyChanged, .entry = {"NODE_NOT_READY"}};
    case kReadyAgain:
      return {.log = kReadyChanged, .entry = {"NODE_READY"}};
    case kStarting:
      return {.log = kReadyChanged};
    case kFailureTaintAdded:
      return {.entry = {"TAINTED", kOnlyInTrouble}};
    case kFailureTaintRemoved:
      return {.entry = {"UNTAINTED", kOnlyInTrouble}};
    case kTainted:
      return {.entry = {"TAINTED"}};
    case kUntainted:
      return {.entry = {"UNTAINTED"}};
    case kFenced:
      return {.event = {kUs, kWarn, "Fenced", "Fenced as out of service: {reason}."},
              .entry = {"FENCED"}};
    case kSwitchedOff:
      return {.event = {kUs, kWarn, "SwitchedOff", "Switched off, so that its pods can move."},
              .entry = {"SWITCHED_OFF"}};
    case kAgentFault:
      return {.log = {kWarning, "A node's fence agent failed its check"},
              .event = {kUs, kWarn, "FenceAgentFault", "Its fence agent is not used: {reason}."}};
    case kShielded:
      return {.entry = {"SHIELDED"}};
    case kUnshielded:
      return {.entry = {"UNSHIELDED"}};
    case kMachineLost:
      return {.log = {kWarning, "A node's machine stopped answering"},
              .event = {kUs, kWarn, "MachineLost",
                        "Neither the machine nor its pods answer, while other workers do."},
              .counter = &Stats::machines_lost,
              .entry = {"MACHINE_LOST"}};
    case kPathAtFault:
      return {
          .log =
              {kWarning,
               "A node was heard while its machine seemed lost, so its probe is ignored for now"},
          .event = {kUs, kWarn, "ProbeIgnored",
                    "The node was heard while its machine seemed lost. Its probe is ignored until "
                    "it has answered for a grace period."},
          .counter = &Stats::losses_refuted,
          .entry = {"PROBE_IGNORED"}};
    case kPodsKept:
      return {.log = {kInfo, "Keeping pods that pass their readiness checks"},
              .event = {kUs, kNormal, "PodsKept",
                        "The kubelet is silent, but the machine answers. Pods stay ready while "
                        "they pass their readiness checks."},
              .counter = &Stats::pods_kept};
    case kPodsKeptRehearsed:
      return {.log = {kInfo, "Would keep pods that pass their readiness checks"},
              .counter = &Stats::pods_kept};
    case kEvacuationStarted:
      return {
          .log = {kWarning, "A node is to be evacuated"},
          .event = {kUs, kWarn, "EvacuationStarted", "Its pods are to be evicted now ({reason})."},
          .entry = {"EVACUATION"}};
    case kEvacuationVoid:
      return {.log = {kWarning, "A request to evacuate is void"},
              .event = {kUs, kNormal, "EvacuationVoid",
                        "The request to evacuate it is removed, as {reason}."}};
    case kPodNetworkDown:
      return {.log = {kWarning, "A node's pod network is down"},
              .event = {kUs, kWarn, "PodNetworkDown",
                        "The node answers and its pods do not, while their peers on other nodes "
                        "do. No new pod is scheduled on it."},
              .entry = {"POD_NETWORK_DOWN"}};
    case kPodNetworkRestored:
      return {.log = {kInfo, "A node's pod network no longer counts as down"},
              .event = {kUs, kNormal, "PodNetworkRestored",
                        "The pod network no longer counts as down, as {reason}."}};
    case kPodWithdrawn:
      return {.event = {kUs, kWarn, "Withdrawn", "Taken out of its Services, as {reason}."},
              .entry = {"PODS_WITHDRAWN", kOnlyInTrouble}};
    case kPodMarked:
      return {.event = {kNodeController, kWarn, "NodeNotReady", "Node is not ready"},
              .entry = {"PODS_MARKED", kOnlyInTrouble}};
    case kPodReturned:
      return {.event = {kUs, kNormal, "WithdrawalUndone", "Ready again, as {reason}."},
              .entry = {"PODS_READY", kOnlyInTrouble}};
    case kEvictionBegun:
      return {.event = {kTaintController, kNormal, "TaintManagerEviction",
                        "Marking for deletion Pod {pod}"}};
    case kEvictionCancelled:
      return {.log = {kInfo, "Cancelled an eviction"},
              .event = {kTaintController, kNormal, "TaintManagerEviction",
                        "Cancelling deletion of Pod {pod}"}};
    case kPodEvicted:
      return {.entry = {"PODS_EVICTED"}};
    case kBudgetOverridden:
      return {.event = {kUs, kWarn, "DisruptionBudgetOverridden",
                        "Deleted without its disruption budget's leave, as {reason}."}};
    case kPodRemoved:
      return {.event = {kUs, kWarn, "Removed", "Removed without its kubelet, as {reason}."},
              .entry = {"PODS_REMOVED"}};
    case kPauseStarted:
      return {
          .log = {kWarning, "Paused"},
          .event = {kUs, kNormal, "PauseStarted", "Paused ({reason}) {expiry}. No pod is {stops}."},
          .entry = {"PAUSE_STARTED"}};
    case kPauseEnded:
      return {.log = {kInfo, "Pause ended"},
              .event = {kUs, kNormal, "PauseEnded", "The pause ended because {reason}."},
              .entry = {"PAUSE_ENDED"}};
    case kHoldStarted:
      return {
          .log = {kWarning, "Hold began: nearly all workers are silent, so pods are left alone"},
          .event = {kUs, kWarn, "HoldStarted",
                    "{reason}, so the path to the API server is in doubt. No pod is marked or "
                    "evicted because of it for up to {time_limit}."},
          .counter = &Stats::holds,
          .entry = {"HOLD_STARTED"}};
    case kHoldAdopted:
      return {.log = {kWarning, "A hold that had begun goes on"}, .entry = {"HOLD_STARTED"}};
    case kHoldEnded:
    case kHoldSpent:
      return {.log = {kWarning, "Hold ended"},
              .event = {kUs, kind == kHoldSpent, "HoldEnded", "The hold ended because {reason}."},
              .entry = {"HOLD_ENDED"}};
    case kBrakeApplied:
      return {.event = {kUs, kWarn, "ZoneBrakeApplied", "{reason}"}};
    case kBrakeReleased:
      return {.event = {kUs, kNormal, "ZoneBrakeReleased", "{reason}"}};
    case kOutageStarted:
      return {.log = {kWarning, "Outage began: no node is judged until it ends"},
              .entry = {"OUTAGE_STARTED"}};
    case kOutageEnded:
      return {.log = {kInfo, "Outage ended: every node gets a fresh grace period"},
              .entry = {"OUTAGE_ENDED"}};
    case kWritesFailed:
      return {.event = {kUs, kWarn, "WritesFailed",
                        "Writes failed while no heartbeat arrived. Every node now gets a fresh "
                        "grace period."}};
    case kRivalWrote:
      return {
          .log = {kWarning, "Another controller is doing this job, which defeats the safeguards"},
          .counter = &Stats::rival_writes};
    case kElected:
      return {.event = {kUs, kNormal, "LeaderElection", "{reason} became leader"}};
    case kTookLead:
      return {.entry = {"LEADER_CHANGED"}};
  }
  return {};
}

void Log(const Fact& fact) {
  const auto [level, line] = RuleOf(fact.kind).log;
  if (!line.empty())
    log::Write(fact.planned ? std::min(level, log::Level::kInfo) : level, line, FieldsOf(fact));
}

std::optional<Event> EventOf(const Fact& fact) {
  const FactRule::Event rule = RuleOf(fact.kind).event;
  if (rule.reason.empty() || (fact.actor != Actor::kNobody && fact.actor != Actor::kThisReplica))
    return std::nullopt;
  fmt::dynamic_format_arg_store<fmt::format_context> words;
  for (const log::Field& field : FieldsOf(fact))
    words.push_back(fmt::arg(std::string(field.key).c_str(), field.value));
  if (fact.reason.empty()) words.push_back(fmt::arg("reason", ""));
  Event event{.subject = fact.kind == Fact::Kind::kElected ? Event::Subject::kElection
                                                           : Event::Subject::kControl,
              .component = rule.component,
              .warning = rule.warning && !fact.planned,
              .reason = rule.reason,
              .message = fmt::vformat(rule.message, words)};
  if (fact.pod != nullptr) {
    event.subject = Event::Subject::kPod;
    event.name_space = *fact.pod->name_space;
    event.name = fact.pod->name();
    event.uid = fact.pod->uid();
    if (fact.kind == Fact::Kind::kPodMarked) event.version = fact.pod->version();
  } else if (fact.node != nullptr) {
    event.subject = Event::Subject::kNode;
    event.name = fact.node->name;
    event.uid = fact.node->uid;
  }
  return event;
}

}  // namespace nlc::model
