#include "test/harness/webhook.h"

#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/escaping.h"
#include "test/harness/files.h"
#include "test/harness/http_server.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

constexpr Duration kWebhookTick = 25ms;
constexpr const char* kWebhookConfigurations =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

// One entry of a configuration. `condition` is in CEL.
Json WebhookEntry(std::string_view name, int port, const std::vector<std::string>& resources,
                  std::string_view condition) {
  Json entry = Json::parse(R"({
    "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Fail",
    "timeoutSeconds": 30, "matchConditions": [{"name": "chosen"}],
    "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"]}]})");
  entry["name"] = name;
  entry["clientConfig"]["url"] = "https://" + LoopbackAddress(port);
  entry["rules"][0]["resources"] = resources;
  entry["matchConditions"][0]["expression"] = condition;
  return entry;
}

}  // namespace

Webhook::Webhook(ControlPlane& cluster, const WebhookScope& scope, WebhookBehaviour behaviour)
    : admin_(cluster.admin()),
      behaviour_(std::move(behaviour)),
      identity_(cluster.authority().IssueServer()),
      name_(fmt::format("webhook-{}", listener_.port())),
      acceptor_([this](const std::stop_token& stop) { Accept(stop); }) {
  admin_.Create(kWebhookConfigurations,
                Configuration(scope, cluster.authority().certificate_file()));
  WaitFor("the webhook to take effect", [this] { return InEffect(); });
}

Webhook::~Webhook() {
  try {
    admin_.Delete(fmt::format("{}/{}", kWebhookConfigurations, name_));
    WaitFor("the webhook to be dropped", [this] { return !InEffect(); });
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cannot remove a webhook: %s\n", error.what());
  }
}

std::size_t Webhook::calls() const {
  const MutexLock lock(mutex_);
  return calls_;
}

std::size_t Webhook::objects() const {
  const MutexLock lock(mutex_);
  return objects_.size();
}

Json Webhook::Configuration(const WebhookScope& scope, const std::string& ca_file) const {
  const int closed_port = FreePort();
  Json fault = WebhookEntry(
      "fault.example.com", behaviour_.down ? closed_port : listener_.port(), scope.resources,
      fmt::format("'{}' in request.userInfo.groups && request.name.startsWith('{}') && ({})",
                  kControllersGroup, scope.name_prefix, scope.condition));
  fault["clientConfig"]["caBundle"] = absl::Base64Escape(ReadFile(ca_file));
  // The server learns of a configuration by watch, and does not say when it has. This entry shows
  // it, by failing the creation of a ConfigMap that nobody else makes.
  const Json marker = WebhookEntry("marker.example.com", closed_port, {"configmaps"},
                                   fmt::format("request.name == '{}'", name_));
  return {{"metadata", {{"name", name_}}}, {"webhooks", Json::array({fault, marker})}};
}

bool Webhook::InEffect() const {
  const Request trial =
      CreateRequest(WithQuery(ConfigMapPath(), "dryRun=All"), {{"metadata", {{"name", name_}}}});
  return admin_.Send(trial).code == 500;
}

void Webhook::Accept(const std::stop_token& stop) {
  std::vector<std::jthread> connections;
  while (!stop.stop_requested()) {
    std::optional<Socket> accepted = listener_.Accept(kWebhookTick);
    if (!accepted) continue;
    connections.emplace_back(
        [this, stop, stream = TlsStream(*std::move(accepted), identity_)]() mutable {
          while (Review(stream, stop)) {
          }
        });
  }
}

bool Webhook::Review(TlsStream& stream, const std::stop_token& stop) {
  const auto receive = [&](std::string& buffer) {
    return !stop.stop_requested() && stream.Receive(buffer, kWebhookTick);
  };
  const std::optional<Request> request = ReadRequest(receive);
  if (!request) return false;
  const Json write = Json::parse(request->body).at("request");
  {
    const MutexLock lock(mutex_);
    ++calls_;
    objects_.insert(write.value("name", ""));
  }

  const Instant due = MonotonicNow() + behaviour_.delay;
  for (std::string ignored; MonotonicNow() < due;) {
    if (!receive(ignored)) return false;
  }
  Json review = {{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}};
  review["response"] = {{"uid", write.at("uid")}, {"allowed", behaviour_.code == 0}};
  if (behaviour_.code != 0) {
    review["response"]["status"] = {
        {"code", behaviour_.code}, {"reason", behaviour_.reason}, {"message", behaviour_.message}};
  }
  return stream.Send(WholeResponse(
      {.code = 200, .headers = {{"content-type", "application/json"}}, .body = review.dump()}));
}

}  // namespace nlc::harness
