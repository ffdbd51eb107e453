#include "test/sim/api_server.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "kube/objects/names.h"
#include "test/sim/encoding.h"

namespace nlc::sim {
namespace {

using Json = nlohmann::json;
using kube::Verb;

// Cuts the text up to `separator` off the front.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(front.size() + 1, text.size()));
  return front;
}

Kind KindOf(std::string_view plural, std::string_view name_space) {
  if (plural == "nodes") return Kind::kNode;
  if (plural == "pods") return Kind::kPod;
  if (plural == "events") return Kind::kEvent;
  if (plural == "leases" && name_space == kube::kNodeLeaseNamespace) return Kind::kLease;
  if (plural == "leases" && name_space == kHomeNamespace) return Kind::kElection;
  if (plural == "configmaps" && name_space == kHomeNamespace) return Kind::kControl;
  throw std::runtime_error(fmt::format("a request for {} in '{}'", plural, name_space));
}

Verb VerbOf(const kube::HttpRequest& http, bool has_name) {
  constexpr EnumArray<kube::Method, Verb, 5> kVerbs = {
      {Verb::kGet, Verb::kCreate, Verb::kUpdate, Verb::kPatch, Verb::kDelete}};
  if (http.is_stream) return Verb::kWatch;
  return http.method == kube::Method::kGet && !has_name ? Verb::kList : kVerbs[http.method];
}

const Json& Field(const Json& json, const char* key) {
  static const Json kAbsent;
  const auto it = json.find(key);
  return it == json.end() ? kAbsent : *it;
}

std::string TextOf(const Json& json) { return json.is_string() ? json.get<std::string>() : ""; }

void MergeStrings(const Json& patch, Strings& map) {
  for (const auto& [key, value] : patch.items()) {
    if (value.is_null()) {
      map.erase(key);
    } else {
      map[key] = TextOf(value);
    }
  }
}

void MergeCondition(const Json& patch, Condition& condition) {
  for (const auto& [key, value] : patch.items()) {
    if (key == "status") condition.status = TextOf(value);
    if (key == "reason") condition.reason = TextOf(value);
    if (key == "message") condition.message = TextOf(value);
    if (key == "lastHeartbeatTime") condition.last_heartbeat = ParseTime(TextOf(value));
    if (key == "lastTransitionTime") condition.last_transition = ParseTime(TextOf(value));
  }
}

// Conditions merge by type and only through the status subresource. Taints are replaced whole.
void Merge(const Json& body, bool is_status, Object& object) {
  if (is_status) {
    for (const Json& condition : Field(Field(body, "status"), "conditions")) {
      const std::string type = TextOf(condition.at("type"));
      MergeCondition(condition, object.ConditionOf(type));
      if (Field(condition, "$patch") == "delete")
        std::erase_if(object.conditions, [&](const Condition& it) { return it.type == type; });
    }
    if (const Json& phase = Field(Field(body, "status"), "phase"); phase.is_string())
      object.phase = TextOf(phase);
    return;
  }
  MergeStrings(Field(Field(body, "metadata"), "labels"), object.labels);
  MergeStrings(Field(Field(body, "metadata"), "annotations"), object.annotations);
  const Json& spec = Field(body, "spec");
  if (object.kind == Kind::kElection) {
    object.election_spec = spec.dump();
    object.holder = TextOf(Field(spec, "holderIdentity"));
  }
  if (object.kind == Kind::kElection || spec.contains("renewTime"))
    object.renewed = ParseTime(TextOf(Field(spec, "renewTime")));
  if (!spec.contains("taints")) return;
  object.taints.clear();
  for (const Json& taint : spec.at("taints")) {
    object.taints.push_back({TextOf(taint.at("key")), TextOf(Field(taint, "value")),
                             TextOf(taint.at("effect")),
                             ParseTime(TextOf(Field(taint, "timeAdded")))});
  }
}

std::optional<Answer> CheckGuard(const Request& request, const Json& guard, const Object& stored) {
  const std::string version = TextOf(Field(guard, "resourceVersion"));
  if (!version.empty() && version != std::to_string(stored.version))
    return Refusal(request, 409, "the object has been modified");
  const std::string uid = TextOf(Field(guard, "uid"));
  if (uid.empty() || uid == stored.uid) return std::nullopt;
  if (request.verb != Verb::kPatch) return Refusal(request, 409, "the uid does not match");
  return Refusal(request, 422, "the uid does not match",
                 {"Invalid", "FieldValueInvalid", "metadata.uid"});
}

Answer Show(const ObjectRef& object, int code = 200) {
  if (object->kind != Kind::kElection) return {code, EncodeObject(*object), false, {object}};
  return {code,
          fmt::format(R"({{"metadata":{{"uid":"{}","resourceVersion":"{}"}},"spec":{}}})",
                      object->uid, object->version, object->election_spec),
          true,
          {object}};
}

}  // namespace

Request ParseRequest(const kube::HttpRequest& http) {
  Request request{.body = http.body};
  std::string_view query = http.target;
  std::string_view path = TakeUntil(query, '?');
  while (!query.empty()) {
    std::string_view value = TakeUntil(query, '&');
    const std::string_view key = TakeUntil(value, '=');
    request.query.emplace(key, value);
  }
  path.remove_prefix(path.find("/v1/") + 4);
  std::string_view plural = TakeUntil(path, '/');
  std::string_view name_space;
  if (plural == "namespaces") {
    name_space = TakeUntil(path, '/');
    plural = TakeUntil(path, '/');
  }
  request.kind = KindOf(plural, name_space);
  const auto names = [&](std::string_view name) {
    return request.kind == Kind::kControl && (http.target.find(name) != std::string::npos ||
                                              http.body.find(name) != std::string::npos);
  };
  if (names(kFindingsName)) request.kind = Kind::kFindings;
  if (names(kTimelineName)) request.kind = Kind::kTimeline;
  request.name = TakeUntil(path, '/');
  request.subresource = path;
  request.verb = VerbOf(http, !request.name.empty());
  return request;
}

Answer Refusal(const Request& request, int code, std::string_view message, const Why& why) {
  if (request.kind != Kind::kElection) return {code, EncodeStatus(code, message, why)};
  return {code, fmt::format(R"({{"kind":"Status","message":"{}"}})", message), true};
}

Answer ApiServer::Serve(const Request& request) {
  if (request.kind == Kind::kEvent) return Record(request);
  if (request.verb == Verb::kList) return List(request);
  if (request.name.empty()) return Create(request);
  const ObjectRef stored = store_.Find(request.kind, request.name);
  if (stored == nullptr) return Refusal(request, 404, "not found", {"NotFound"});
  if (request.verb == Verb::kGet) return Show(stored);
  const bool removes = request.verb == Verb::kDelete || request.subresource == "eviction";
  return removes ? Delete(request, *stored) : Modify(request, *stored);
}

Answer ApiServer::List(const Request& request) {
  Listing listing;
  if (const auto token = request.query.find("continue"); token != request.query.end()) {
    auto kept = listings_.extract(token->second);
    if (kept.empty()) return Refusal(request, 410, "the continue token is too old");
    listing = std::move(kept.mapped());
  } else {
    const bool from_cache = request.query.contains("resourceVersion");
    const auto [objects, version] =
        store_.AsOf(request.kind, from_cache ? request.cache_time : kNever);
    listing.version = version;
    for (const auto& [name, object] : objects) listing.rest.push_back(object);
  }
  const auto page_end =
      listing.rest.begin() + std::min<int64_t>(page_size_, std::ssize(listing.rest));
  Answer answer{.objects = {listing.rest.begin(), page_end},
                .has_next_page = page_end != listing.rest.end()};
  const std::string token = answer.has_next_page ? std::to_string(++tokens_) : "";
  answer.body = EncodeList(answer.objects, listing.version, token);
  listing.rest.erase(listing.rest.begin(), page_end);
  if (answer.has_next_page) listings_.emplace(token, std::move(listing));
  return answer;
}

Answer ApiServer::Create(const Request& request) {
  const Json body = Json::parse(request.body);
  Object object{.kind = request.kind, .name = TextOf(body.at("metadata").at("name"))};
  if (store_.Find(object.kind, object.name) != nullptr)
    return Refusal(request, 409, "already exists");
  Merge(body, /*is_status=*/false, object);
  return Show(store_.Put(std::move(object), {request.replica, &request}), 201);
}

Answer ApiServer::Modify(const Request& request, const Object& stored) {
  const Json body = Json::parse(request.body);
  if (auto refusal = CheckGuard(request, Field(body, "metadata"), stored)) return *refusal;
  Object object = stored;
  Merge(body, request.subresource == "status", object);
  if (request.is_dry_run()) return {200, EncodeObject(object)};
  return Show(store_.Put(std::move(object), {request.replica, &request}));
}

// Deletion is graceful: the pod stays, terminating, until its kubelet or a deletion without grace
// removes it.
Answer ApiServer::Delete(const Request& request, Object pod) {
  const bool evicts = request.verb == Verb::kCreate;
  const Json body = Json::parse(request.body);
  const Json& options = evicts ? Field(body, "deleteOptions") : body;
  if (auto refusal = CheckGuard(request, Field(options, "preconditions"), pod)) return *refusal;
  if (options.contains("dryRun")) return {200, EncodeStatus(200, "")};
  if (Field(options, "gracePeriodSeconds") == 0) {
    store_.RemovePod(pod, {request.replica, &request});
    return {200, EncodeStatus(200, "")};
  }
  if (pod.deleted) return {200, EncodeStatus(200, "")};
  if (evicts && faults_.Active(Fault::kBudgetRefuses)) {
    return Refusal(request, 429,
                   "Cannot evict pod as it would violate the pod's disruption budget.",
                   {"TooManyRequests", "DisruptionBudget"});
  }
  if (evicts)
    pod.SetCondition(kube::kDisruptionTarget, "True", "EvictionByEvictionAPI", world_.wall());
  pod.deleted = std::chrono::floor<std::chrono::seconds>(world_.wall()) + kTerminationGrace;
  store_.Put(std::move(pod), {request.replica, &request});
  return {200, EncodeStatus(200, "")};
}

Answer ApiServer::Record(const Request& request) {
  const Json body = Json::parse(request.body);
  const bool creates = request.verb == Verb::kCreate;
  const std::string name = creates ? TextOf(body.at("metadata").at("name")) : request.name;
  auto event = std::ranges::find(events_, name, &Event::name);
  if (creates && event != events_.end()) return Refusal(request, 409, "already exists");
  if (!creates && event == events_.end()) return Refusal(request, 404, "not found");
  if (creates) {
    const Json& about = body.at("involvedObject");
    event = events_.insert(event, {.name = name,
                                   .kind = TextOf(about.at("kind")),
                                   .about = TextOf(about.at("name")),
                                   .type = TextOf(body.at("type")),
                                   .reason = TextOf(body.at("reason"))});
  }
  event->at = world_.now();
  event->message = TextOf(body.at("message"));
  event->count = body.at("count");
  world_.Note(Line::Kind::kEvent, request.replica,
              fmt::format("event {} on {} {}: {}", event->reason, event->kind, event->about,
                          event->message));
  return {200, EncodeStatus(200, "")};
}

Answer ApiServer::Watch(Kind kind, uint64_t& version, Instant until) const {
  Answer answer;
  for (const Change& change : store_.ChangesAfter(version)) {
    if (change.at > until) break;
    version = change.version;
    if (change.subject().kind != kind) continue;
    if (change.frame.empty() && change.after == nullptr) {
      Object last = *change.before;
      last.version = change.version;
      change.frame = EncodeFrame("DELETED", EncodeObject(last));
    } else if (change.frame.empty()) {
      change.frame =
          EncodeFrame(change.before == nullptr ? "ADDED" : "MODIFIED", EncodeObject(*change.after));
    }
    answer.body += change.frame;
    if (change.after != nullptr) answer.objects.push_back(change.after);
  }
  return answer;
}

void ApiServer::Compact() {
  oldest_version_ = store_.version();
  listings_.clear();
}

}  // namespace nlc::sim
