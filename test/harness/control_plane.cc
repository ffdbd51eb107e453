#include "test/harness/control_plane.h"

#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>
#include <utility>

#include "absl/strings/escaping.h"
#include "test/harness/error.h"
#include "test/harness/socket.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

constexpr std::string_view kAdministrator = "admin";
constexpr std::string_view kRbacApi = "/apis/rbac.authorization.k8s.io/v1";
constexpr Duration kStartUpPatience = 3min;

constexpr std::string_view kAuditPolicy = R"(
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, userGroups: ["system:masters"]}
  - {level: Metadata}
)";

std::map<std::string_view, std::string> RandomTokens() {
  std::random_device random;
  std::map<std::string_view, std::string> tokens;
  for (const std::string_view user :
       {kAdministrator, kReplicaA, kReplicaB, kReplicaC, kPeer, kNobody}) {
    tokens[user] = fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
  }
  return tokens;
}

std::string TokenFile(const std::map<std::string_view, std::string>& tokens) {
  std::string file;
  for (const auto& [user, token] : tokens) {
    std::string_view group = kControllersGroup;
    if (user == kAdministrator) group = "system:masters";
    if (user == kNobody) group = "nobodies";
    file += fmt::format("{0},{1},{1},{2}\n", token, user, group);
  }
  return file;
}

AuditRecord ToAuditRecord(const Json& event) {
  const Json object = event.value("objectRef", Json::object());
  std::string resource = object.value("resource", "");
  if (object.contains("subresource")) resource += "/" + object.value("subresource", "");
  return {.verb = event.at("verb"),
          .resource = resource,
          .name_space = object.value("namespace", ""),
          .name = object.value("name", ""),
          .uri = event.at("requestURI"),
          .code = event.value("responseStatus", Json::object()).value("code", 0),
          .received = ParseTime(event.value("requestReceivedTimestamp", "")).value_or(WallTime())};
}

// No controller is there to remove their finalizers.
void DeleteDespiteFinalizers(const Client& admin, const std::string& collection) {
  admin.Delete(collection + "?gracePeriodSeconds=0");
  admin.ForEach(collection, [&](const Json& object) {
    admin.Patch(fmt::format("{}/{}", collection, object.at("metadata").value("name", "")),
                {{"metadata", {{"finalizers", nullptr}}}});
  });
}

void EmptyNamespace(const Client& admin, const std::string& name) {
  admin.Delete(fmt::format("/apis/batch/v1/namespaces/{}/jobs?propagationPolicy=Background", name));
  for (const std::string_view resource : {"pods", "persistentvolumeclaims"}) {
    DeleteDespiteFinalizers(admin, fmt::format("/api/v1/namespaces/{}/{}", name, resource));
  }
  for (const std::string_view resource : {"events", "configmaps", "secrets", "serviceaccounts"}) {
    admin.Delete(fmt::format("/api/v1/namespaces/{}/{}", name, resource));
  }
  admin.Delete(fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", name));
  admin.Delete(fmt::format("/apis/policy/v1/namespaces/{}/poddisruptionbudgets", name));
}

// Deletes the roles and bindings that neither the API server nor this class made.
void DeleteAddedPermissions(const Client& admin, std::string_view scope,
                            std::string_view role_resource) {
  for (const std::string_view suffix : {"s", "bindings"}) {
    admin.Delete(fmt::format("{}{}/{}{}?labelSelector=!kubernetes.io/bootstrapping", kRbacApi,
                             scope, role_resource, suffix));
  }
}

}  // namespace

ControlPlane::ControlPlane(ControlPlaneOptions options)
    : options_(std::move(options)),
      etcd_url_("http://" + LoopbackAddress(FreePort())),
      etcd_peer_url_("http://" + LoopbackAddress(FreePort())),
      port_(FreePort()),
      tokens_(RandomTokens()),
      admin_(EndpointFor(kAdministrator)) {
  StartEtcd();
  StartApiServer();
  GrantControllersEverything();
}

void ControlPlane::StartEtcd() {
  etcd_.emplace(Command{
      .arguments = {FindProgram("etcd"), "--data-dir=" + dir_.Path("etcd"), "--unsafe-no-fsync",
                    "--quota-backend-bytes=8000000000", "--listen-client-urls=" + etcd_url_,
                    "--advertise-client-urls=" + etcd_url_, "--listen-peer-urls=" + etcd_peer_url_,
                    "--initial-advertise-peer-urls=" + etcd_peer_url_,
                    "--initial-cluster=default=" + etcd_peer_url_},
      // Version 3.4 refuses to run on Arm without it.
      .environment = {{"ETCD_UNSUPPORTED_ARCH", "arm64"}}});
  const Client client({.url = etcd_url_});
  WaitFor("etcd", [&] {
    etcd_->RequireRunning();
    return client.Send({.target = "/health"}).ok();
  });
}

void ControlPlane::StartApiServer() {
  std::vector<std::string> arguments = {
      FindProgram("kube-apiserver"), "--etcd-servers=" + etcd_url_, "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1", fmt::format("--secure-port={}", port_),
      "--tls-cert-file=" + serving_.certificate_file, "--tls-private-key-file=" + serving_.key_file,
      "--client-ca-file=" + authority_.certificate_file(),
      "--token-auth-file=" + dir_.Write("tokens.csv", TokenFile(tokens_)),
      "--authorization-mode=RBAC", "--service-account-issuer=local",
      "--service-account-key-file=" + token_signing_.certificate_file,
      "--service-account-signing-key-file=" + token_signing_.key_file,
      "--service-cluster-ip-range=192.0.2.0/24",
      // The others refuse a loopback address.
      "--endpoint-reconciler-type=none"};
  if (!options_.service_account_admission) {
    arguments.emplace_back("--disable-admission-plugins=ServiceAccount");
  }
  if (options_.audit) {
    arguments.push_back("--audit-policy-file=" + dir_.Write("audit.yaml", kAuditPolicy));
    arguments.push_back("--audit-log-path=" + dir_.Path("audit.log"));
  }
  arguments.insert(arguments.end(), options_.api_server_flags.begin(),
                   options_.api_server_flags.end());
  api_server_.emplace(Command{.arguments = arguments});
  for (const char* path :
       {"/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-node-lease"}) {
    const auto serves = [&] {
      api_server_->RequireRunning();
      return admin_.Send({.target = path}).ok();
    };
    WaitFor("the API server", serves, kStartUpPatience);
  }
}

void ControlPlane::GrantControllersEverything() const {
  Json binding = Json::parse(R"({
    "metadata": {"name": "controllers", "labels": {"kubernetes.io/bootstrapping": "harness"}},
    "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
    "subjects": [{"kind": "Group"}]})");
  binding["subjects"][0]["name"] = kControllersGroup;
  admin_.Create(fmt::format("{}/clusterrolebindings", kRbacApi), binding);
  const Client replica(EndpointFor(kReplicaA));
  WaitFor("the binding to apply", [&] { return replica.Send({.target = "/api/v1/nodes"}).ok(); });
}

void ControlPlane::Reset() {
  ThawEtcd();
  if (!api_server_) StartApiServer();
  admin_.Delete("/api/v1/nodes");
  admin_.Delete("/apis/storage.k8s.io/v1/volumeattachments");
  DeleteDespiteFinalizers(admin_, "/api/v1/persistentvolumes");
  DeleteAddedPermissions(admin_, "", "clusterrole");
  admin_.ForEach("/api/v1/namespaces", [this](const Json& name_space) {
    const std::string name = name_space.at("metadata").at("name");
    EmptyNamespace(admin_, name);
    DeleteAddedPermissions(admin_, "/namespaces/" + name, "role");
  });
  audit_offset_ += ReadFile(dir_.Path("audit.log"), audit_offset_).rfind('\n') + 1;
}

Endpoint ControlPlane::AnonymousEndpoint() const {
  return {.url = "https://" + LoopbackAddress(port_), .ca_file = authority_.certificate_file()};
}

Endpoint ControlPlane::EndpointFor(std::string_view user) const {
  Endpoint endpoint = AnonymousEndpoint();
  endpoint.token = tokens_.at(user);
  return endpoint;
}

Endpoint ControlPlane::EndpointWithCertificate(const std::string& user,
                                               const std::vector<std::string>& groups) {
  Endpoint endpoint = AnonymousEndpoint();
  endpoint.client_certificate = authority_.IssueClient(user, groups);
  return endpoint;
}

Endpoint ControlPlane::EndpointForServiceAccount(const std::string& name_space,
                                                 const std::string& name) const {
  const auto ensure = [this](const std::string& collection, const std::string& object) {
    std::string path = fmt::format("{}/{}", collection, object);
    if (!admin_.Exists(path)) admin_.Create(collection, {{"metadata", {{"name", object}}}});
    return path;
  };
  const std::string account =
      ensure(ensure("/api/v1/namespaces", name_space) + "/serviceaccounts", name);
  Endpoint endpoint = AnonymousEndpoint();
  endpoint.token = admin_.Create(account + "/token", Json::object()).at("status").at("token");
  return endpoint;
}

std::string ControlPlane::WriteKubeconfig(const Endpoint& endpoint) {
  return dir_.Write(fmt::format("kubeconfig-{}", ++kubeconfigs_), Kubeconfig(endpoint));
}

std::vector<AuditRecord> ControlPlane::Requests(std::string_view user) const {
  if (!options_.audit) Fail("this control plane keeps no audit log");
  std::istringstream log(ReadFile(dir_.Path("audit.log"), audit_offset_));
  std::vector<AuditRecord> records;
  // A last line without its newline is still being written.
  for (std::string line; std::getline(log, line) && !log.eof();) {
    if (line.find(user) == std::string::npos) continue;
    const Json event = Json::parse(line);
    // A watch is logged both when it starts and when it ends.
    const bool repeated = event.at("verb") == "watch" && event.at("stage") == "ResponseComplete" &&
                          ToAuditRecord(event).code == 200;
    if (!repeated && event.at("user").value("username", "") == user) {
      records.push_back(ToAuditRecord(event));
    }
  }
  return records;
}

std::vector<AuditRecord> ControlPlane::Writes(std::string_view user) const {
  std::vector<AuditRecord> records = Requests(user);
  std::erase_if(records, [](const AuditRecord& record) {
    return record.verb == "get" || record.verb == "list" || record.verb == "watch" ||
           record.resource.ends_with("reviews") || record.uri.find("dryRun=") != std::string::npos;
  });
  return records;
}

Duration ControlPlane::CpuTime() const {
  return (api_server_ ? api_server_->CpuTime() : 0s) + (etcd_ ? etcd_->CpuTime() : 0s);
}

void ControlPlane::FreezeEtcd() {
  if (etcd_) etcd_->Pause();
}

void ControlPlane::ThawEtcd() {
  if (etcd_) etcd_->Resume();
}

void ControlPlane::PutIntoEtcd(const std::string& key, const Json& object) const {
  Client({.url = etcd_url_})
      .Create("/v3/kv/put", {{"key", absl::Base64Escape("/registry/" + key)},
                             {"value", absl::Base64Escape(object.dump())}});
}

void ControlPlane::SnapshotEtcd() {
  // The files of a stopped etcd are those that it would recover from after a crash.
  FreezeEtcd();
  std::filesystem::remove_all(dir_.Path("snapshot"));
  std::filesystem::copy(dir_.Path("etcd"), dir_.Path("snapshot"),
                        std::filesystem::copy_options::recursive);
  ThawEtcd();
}

void ControlPlane::RestoreEtcd() {
  KillApiServer();
  RestoreEtcdAlone();
  StartApiServer();
}

void ControlPlane::RestoreEtcdAlone() {
  etcd_.reset();
  std::filesystem::remove_all(dir_.Path("etcd"));
  std::filesystem::rename(dir_.Path("snapshot"), dir_.Path("etcd"));
  StartEtcd();
}

}  // namespace nlc::harness
