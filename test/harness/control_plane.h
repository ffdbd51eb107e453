// A real etcd and kube-apiserver on loopback, with nothing else: no scheduler, no controllers.

#ifndef NLC_TEST_HARNESS_CONTROL_PLANE_H_
#define NLC_TEST_HARNESS_CONTROL_PLANE_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "test/harness/certificates.h"
#include "test/harness/client.h"
#include "test/harness/files.h"
#include "test/harness/process.h"

namespace nlc::harness {

// Users with a token. None is in system:masters, so RBAC, API Priority and Fairness and the audit
// log apply to them. All but kNobody are in kControllersGroup, which may do anything.
inline constexpr std::string_view kReplicaA = "replica-a";
inline constexpr std::string_view kReplicaB = "replica-b";
inline constexpr std::string_view kReplicaC = "replica-c";
inline constexpr std::string_view kPeer = "peer";
inline constexpr std::string_view kNobody = "nobody";
inline constexpr std::string_view kControllersGroup = "controllers";

struct AuditRecord {
  std::string verb;      // as in RBAC: "get", "watch", "patch"...
  std::string resource;  // "nodes", "nodes/status"...
  std::string name_space;
  std::string name;
  std::string uri;
  int code = 0;
  WallTime received;
};

struct ControlPlaneOptions {
  bool audit = true;
  std::vector<std::string> api_server_flags;
  // What the API server's certificate names, in OpenSSL's syntax.
  std::string server_names = "IP:127.0.0.1,DNS:localhost";
  // Mounts tokens in pods, but refuses a pod until kube-controller-manager has made its account.
  bool service_account_admission = false;
};

class ControlPlane {
 public:
  // Returns once it serves.
  explicit ControlPlane(ControlPlaneOptions options = {});

  // Mends whatever was broken, deletes what a test creates (though namespaces stay, empty), and
  // forgets the audit log.
  void Reset();

  // In system:masters, and not audited.
  const Client& admin() const { return admin_; }

  Endpoint EndpointFor(std::string_view user) const;
  Endpoint EndpointWithCertificate(const std::string& user, const std::vector<std::string>& groups);
  // Creates the namespace and the account if they are missing. Deleting the account revokes the
  // token. The user's name is "system:serviceaccount:<name_space>:<name>".
  Endpoint EndpointForServiceAccount(const std::string& name_space, const std::string& name) const;

  // Returns the path of a new file.
  std::string WriteKubeconfig(const Endpoint& endpoint);

  // Signs the API server's certificate and those that it accepts.
  CertificateAuthority& authority() { return authority_; }

  // From the audit log. Writes leaves out dry runs and access reviews, which change nothing.
  std::vector<AuditRecord> Requests(std::string_view user) const;
  std::vector<AuditRecord> Writes(std::string_view user) const;

  void KillApiServer() { api_server_.reset(); }
  // On the same port. Returns once it serves.
  void StartApiServer();
  void FreezeEtcd();
  void ThawEtcd();
  // Past all validation, as a newer API server would have stored it. The key follows "/registry/".
  void PutIntoEtcd(const std::string& key, const Json& object) const;
  void SnapshotEtcd();
  // Takes the store back to the snapshot, versions included, and restarts both programs.
  void RestoreEtcd();
  // The same under a running API server, whose caches are then wrong until it is restarted.
  void RestoreEtcdAlone();

  // Of the API server and etcd together.
  Duration CpuTime() const;

  std::string ApiServerLog() const { return api_server_ ? api_server_->Log() : ""; }

 private:
  Endpoint AnonymousEndpoint() const;
  void StartEtcd();
  void GrantControllersEverything() const;

  ControlPlaneOptions options_;
  TempDir dir_;
  CertificateAuthority authority_;
  KeyPair serving_ = authority_.IssueServer(options_.server_names);
  KeyPair token_signing_ = authority_.IssueClient("service-accounts");
  std::string etcd_url_;
  std::string etcd_peer_url_;
  int port_;
  std::map<std::string_view, std::string> tokens_;
  Client admin_;
  int kubeconfigs_ = 0;
  std::size_t audit_offset_ = 0;
  std::optional<Process> etcd_;
  std::optional<Process> api_server_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_CONTROL_PLANE_H_
