#include "cmd/kubectl-node_lifecycle/controls.h"

#include <algorithm>
#include <initializer_list>
#include <thread>
#include <utility>

#include "base/status.h"
#include "cmd/kubectl-node_lifecycle/tunnel.h"
#include "kube/objects/names.h"
#include "kube/objects/validation.h"

namespace nlc::plugin {
namespace {

namespace v1 = nodelifecycle::v1;

constexpr Duration kPollPeriod = 250ms;

// The messages of those notices, about the node or the cluster.
std::string Notices(const v1::Node& node, std::initializer_list<v1::Notice::Type> types) {
  nlctl::Lines messages;
  for (const auto* notices : {&node.notices(), &node.replica().notices()}) {
    for (const v1::Notice& notice : *notices) {
      if (std::ranges::count(types, notice.type()) > 0) messages.push_back(notice.message());
    }
  }
  return nlctl::Join(messages, " ");
}

absl::StatusOr<v1::Node> AskAbout(const nlctl::Client& client, const std::string& name) {
  v1::GetNodeRequest request;
  request.set_name(name);
  return client.Call(request);
}

// Waits until the replica has no eviction left to make on the node.
absl::Status AwaitEvictions(const nlctl::Client& client, const std::string& name,
                            Instant deadline) {
  for (;; std::this_thread::sleep_for(kPollPeriod)) {
    NLC_ASSIGN_OR_RETURN(const v1::Node node, AskAbout(client, name));
    const std::string lasting = Notices(node, {v1::Notice::PAUSE, v1::Notice::ALL_ZONES_DOWN});
    if (!lasting.empty()) return absl::FailedPreconditionError(lasting);
    const auto eviction = std::find_if(
        node.next_actions().begin(), node.next_actions().end(),
        [](const v1::Action& action) { return action.type() == v1::Action::EVICT_PODS; });
    if (eviction == node.next_actions().end()) return absl::OkStatus();
    if (MonotonicNow() < deadline) continue;
    // While a companion's own eviction is held back, the action shown is the built-in controller's.
    const std::string cause =
        Notices(node, {v1::Notice::HOLD, v1::Notice::NOT_PERMITTED, v1::Notice::OUTAGE});
    return absl::DeadlineExceededError(
        cause.empty()
            ? nlctl::Join({eviction->description(), eviction->obstacle_description()}, ": ")
            : cause);
  }
}

}  // namespace

absl::Status Controls::Pause() {
  const bool alone = invocation_.evictions_only;
  Json until;
  if (invocation_.period) {
    until =
        FormatTime(WallClockNow() + std::chrono::ceil<std::chrono::seconds>(*invocation_.period));
  }
  NLC_ASSIGN_OR_RETURN(
      const Json object,
      Annotate(
          invocation_.argument,
          {{alone ? kube::kPauseEvictionsAnnotation : kube::kPauseAnnotation, invocation_.reason},
           {alone ? kube::kPauseEvictionsUntilAnnotation : kube::kPauseUntilAnnotation, until}}));
  Report(fmt::format("Paused {}{} until {}.", alone ? "the evictions of " : "", Subject(),
                     until.is_null() ? "it is resumed" : until.get<std::string>()),
         object);
  if (alone && !AnnotationOf(object, kube::kPauseAnnotation).empty()) {
    output_.terminal().Tell("Warning: ",
                            "it also has a whole pause, so dead pods stay in their Services");
  }
  return absl::OkStatus();
}

absl::Status Controls::Resume() {
  NLC_ASSIGN_OR_RETURN(const Json before, Get(invocation_.argument));
  const auto had = At<Json::object_t>(before, "/metadata/annotations");
  const bool was_paused = had.contains(std::string(kube::kPauseAnnotation)) ||
                          had.contains(std::string(kube::kPauseEvictionsAnnotation));
  NLC_ASSIGN_OR_RETURN(
      const Json object,
      Annotate(invocation_.argument, {{kube::kPauseAnnotation, nullptr},
                                      {kube::kPauseUntilAnnotation, nullptr},
                                      {kube::kPauseEvictionsAnnotation, nullptr},
                                      {kube::kPauseEvictionsUntilAnnotation, nullptr}}));
  Report(was_paused ? fmt::format("Resumed {}.", Subject())
                    : fmt::format("There was no pause of {}.", Subject()),
         object);
  return absl::OkStatus();
}

absl::Status Controls::ReleaseHold() {
  NLC_ASSIGN_OR_RETURN(const Json control, Get(""));
  if (AnnotationOf(control, kube::kHoldAnnotation).empty())
    return absl::FailedPreconditionError("there is no hold to release");
  NLC_ASSIGN_OR_RETURN(const Json object,
                       Annotate("", {{kube::kReleaseHoldAnnotation, invocation_.reason}}));
  Report("Released the hold.", object);
  return absl::OkStatus();
}

absl::Status Controls::Evacuate() {
  NLC_ASSIGN_OR_RETURN(const Json node, Get(invocation_.argument));
  for (const Json& condition : At<Json::array_t>(node, "/status/conditions")) {
    if (At(condition, "/type") == kube::kReady && At(condition, "/status") == "True")
      return absl::FailedPreconditionError(Subject() + " is Ready; use kubectl drain");
  }
  // The leader's note on an earlier request would tie this one to the earlier failure.
  NLC_ASSIGN_OR_RETURN(const Json object,
                       AskLeader(invocation_.argument,
                                 {{kube::kEvacuateAnnotation, invocation_.reason},
                                  {kube::kEvacuateForAnnotation, nullptr}},
                                 kube::kEvacuateForAnnotation,
                                 [](const std::string& note) { return !note.empty(); }));
  const absl::StatusOr<Tunnel> tunnel = ReachReplica(kubectl_, release_, invocation_.connection);
  if (tunnel.ok()) {
    NLC_RETURN_IF_ERROR(WithContext(AwaitEvictions(tunnel->client, invocation_.argument, deadline_),
                                    "the request stands, but the pods are not evicted yet"));
  }
  Report(tunnel.ok() ? fmt::format("Evacuated {}.", Subject())
                     : fmt::format("The leader has taken the request to evacuate {}. What came of "
                                   "it is not known, as {}.",
                                   Subject(), Message(tunnel.status())),
         object);
  return absl::OkStatus();
}

absl::Status Controls::Fence() {
  NLC_ASSIGN_OR_RETURN(const Tunnel tunnel,
                       WithContext(ReachReplica(kubectl_, release_, invocation_.connection),
                                   "cannot tell whether the machine answers"));
  NLC_ASSIGN_OR_RETURN(const v1::Node seen, AskAbout(tunnel.client, invocation_.argument));
  const bool answers =
      std::ranges::count(seen.machine(), v1::Sighting::ANSWERS, &v1::Sighting::finding) > 0;
  if (answers || !seen.heartbeat().overdue()) {
    return absl::FailedPreconditionError(
        fmt::format("{} {}, so it is not off", Subject(),
                    answers ? "answers probes" : "has been heard lately"));
  }

  // The patch replaces all taints, so it carries the version that they were read from.
  NLC_ASSIGN_OR_RETURN(const Json node, Get(invocation_.argument));
  auto taints = At<Json::array_t>(node, "/spec/taints");
  std::erase_if(taints,
                [](const Json& each) { return At(each, "/key") == kube::kPoweredOffTaint; });
  taints.push_back({{"key", kube::kPoweredOffTaint},
                    {"effect", kube::kNoSchedule},
                    {"timeAdded", FormatTime(WallClockNow())}});
  const Json metadata = {{"resourceVersion", At(node, "/metadata/resourceVersion")},
                         {"annotations", {{kube::kPoweredOffAnnotation, invocation_.reason}}}};
  NLC_ASSIGN_OR_RETURN(
      const Json object,
      Patch(invocation_.argument, {{"metadata", metadata}, {"spec", {{"taints", taints}}}}));
  Report(fmt::format("Marked {} as powered off. The leader now fences it: its pods are removed and "
                     "their volumes detached, so that they can start elsewhere. When the node is "
                     "heard again, the leader removes both taints.",
                     Subject()),
         object);
  const std::string obstacles =
      Notices(seen, {v1::Notice::PAUSE, v1::Notice::HOLD, v1::Notice::OUTAGE,
                     v1::Notice::ALL_ZONES_DOWN, v1::Notice::ZONE_BRAKE});
  if (!obstacles.empty()) output_.terminal().Tell("Warning: the fence has to wait. ", obstacles);
  return absl::OkStatus();
}

absl::Status Controls::CheckLeader() {
  NLC_ASSIGN_OR_RETURN(const std::string page,
                       kubectl_.Run({"get", "--raw=/api/v1/nodes?limit=1"}));
  const std::string node =
      At(Json::parse(page, nullptr, /*allow_exceptions=*/false), "/items/0/metadata/name");
  if (node.empty()) return absl::FailedPreconditionError("there is no Node to try a write on");

  NLC_ASSIGN_OR_RETURN(const Json object,
                       AskLeader(node, {{kube::kPingAnnotation, FormatMicroTime(WallClockNow())}},
                                 kube::kPingAnnotation, [](const std::string& ping) {
                                   return ping == kube::kPingAnswer;
                                 }));
  NLC_RETURN_IF_ERROR(Annotate(node, {{kube::kPingAnnotation, nullptr}}).status());
  Report(fmt::format("A leader is alive, and has just written to node {}.", node), object);
  return absl::OkStatus();
}

absl::StatusOr<Json> Controls::AskLeader(
    const std::string& node, const Json& annotations, std::string_view key,
    absl::FunctionRef<bool(const std::string&)> is_answer) const {
  NLC_ASSIGN_OR_RETURN(Json object, Annotate(node, annotations));
  while (!is_answer(AnnotationOf(object, key)) && MonotonicNow() < deadline_) {
    std::this_thread::sleep_for(kPollPeriod);
    NLC_ASSIGN_OR_RETURN(object, Get(node));
  }
  if (is_answer(AnnotationOf(object, key))) return object;
  // A request that was reported as failed must not take effect later.
  Json removals = annotations;
  for (Json& value : removals) value = nullptr;
  NLC_RETURN_IF_ERROR(Annotate(node, removals).status());
  return absl::DeadlineExceededError(
      fmt::format("no leader wrote to node {} within {}; see kubectl node-lifecycle status", node,
                  FormatDuration(patience_)));
}

absl::StatusOr<Json> Controls::Get(const std::string& node) const {
  NLC_ASSIGN_OR_RETURN(Arguments get, On("get", node));
  return kubectl_.Object(std::move(get));
}

absl::StatusOr<Json> Controls::Annotate(const std::string& node, const Json& annotations) const {
  return Patch(node, {{"metadata", {{"annotations", annotations}}}});
}

absl::StatusOr<Json> Controls::Patch(const std::string& node, const Json& body) const {
  NLC_ASSIGN_OR_RETURN(Arguments patch, On("patch", node));
  patch.emplace_back("--type=merge");
  patch.push_back("--patch=" +
                  body.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
  return kubectl_.Object(std::move(patch));
}

absl::StatusOr<Arguments> Controls::On(std::string verb, const std::string& node) const {
  if (node.empty()) return release_.On(verb, "configmaps/" + release_.election_name);
  NLC_RETURN_IF_ERROR(WithContext(kube::ValidateObjectName(node), "NODE"));
  return Arguments{std::move(verb), "nodes/" + node};
}

std::string Controls::Subject() const {
  return invocation_.argument.empty() ? "the cluster" : "node " + invocation_.argument;
}

void Controls::Report(const std::string& sentence, const Json& object) {
  if (invocation_.output != "json") {
    output_.table().Add({{sentence}});
    return output_.table().Flush();
  }
  auto ours = At<Json::object_t>(object, "/metadata/annotations");
  std::erase_if(ours, [](const auto& entry) { return !entry.first.starts_with(kube::kOurPrefix); });
  const Json report = {
      {"kind", At(object, "/kind")}, {"name", At(object, "/metadata/name")}, {"annotations", ours}};
  output_.terminal().out << report.dump(1, ' ', /*ensure_ascii=*/true) << '\n';
}

}  // namespace nlc::plugin
