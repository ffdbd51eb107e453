// Kubeconfigs and certificates that kubectl accepts: we do too, or say what to change.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <string>
#include <string_view>

#include "test/e2e/fixture.h"
#include "test/harness/certificates.h"
#include "test/harness/files.h"
#include "test/harness/process.h"

namespace nlc::e2e {
namespace {

class KubectlParityTest : public ClusterTest {
 protected:
  // `cluster_fields` begin with a comma.
  static std::string Document(const Endpoint& endpoint, std::string_view cluster_fields = "") {
    return fmt::format(
        "apiVersion: v1\nkind: Config\ncurrent-context: c\n"
        "contexts: [{{name: c, context: {{cluster: k, user: u}}}}]\n"
        "users: [{{name: u, user: {{token: '{}'}}}}]\n"
        "clusters: [{{name: k, cluster: {{server: '{}', certificate-authority: '{}'{}}}}}]\n",
        endpoint.token, endpoint.url, endpoint.ca_file, cluster_fields);
  }

  // Starts a dry run, once kubectl has listed the nodes with the same file.
  Controller& LaunchAfterKubectl(const std::string& kubeconfig) {
    const std::string flag = "--kubeconfig=" + dir_.Write("config", kubeconfig);
    const CommandResult kubectl =
        RunCommand({.arguments = {FindProgram("kubectl"), flag, "get", "--raw=/api/v1/nodes"}});
    EXPECT_EQ(kubectl.exit_code, 0) << kubectl.errors;
    return LaunchController({.flags = {flag, "--dry-run"}});
  }

  TempDir dir_;
};

TEST_F(KubectlParityTest, TheLastOfAKeyAndTheFirstDocumentCount) {
  const Endpoint good = cluster.EndpointFor(kReplicaA);
  Endpoint revoked = good;
  revoked.token = "revoked";
  for (const std::string& text :
       {Document(revoked) + Document(good), Document(good) + "---\n" + Document(revoked),
        Document(good, ", tls-server-name: unlisted.localhost, tls-server-name: localhost"),
        Document(good, ", tls-server-name: a, <<: {tls-server-name: localhost}, <<: {b: c}")}) {
    LaunchAfterKubectl(text).AwaitReady();
  }
}

TEST_F(KubectlParityTest, ACertificateThatOnlyGoAcceptsIsRefusedWithTheRemedy) {
  struct Case {
    std::string host;
    CertificateAuthority authority;
    std::string netscape_type;
    std::string_view remedy;
  };
  std::array<Case, 3> cases = {{
      {"netscape.localhost", CertificateAuthority(), "client", "without nsCertType"},
      {"namesake.localhost", CertificateAuthority("server"), "", "with another subject"},
      {"short.localhost", CertificateAuthority("short", 1024), "", "at least 2048 bits"},
  }};
  ControlPlaneOptions options;
  for (Case& odd : cases) {
    const KeyPair pair = odd.authority.IssueServer("DNS:" + odd.host, odd.netscape_type);
    options.api_server_flags.push_back(
        fmt::format("--tls-sni-cert-key={},{}:{}", pair.certificate_file, pair.key_file, odd.host));
  }
  const ControlPlane server(options);

  for (const Case& odd : cases) {
    Endpoint endpoint = server.EndpointFor(kReplicaB);
    endpoint.ca_file = odd.authority.certificate_file();
    Controller& controller =
        LaunchAfterKubectl(Document(endpoint, ", tls-server-name: " + odd.host));
    controller.AwaitLog(odd.remedy);
    EXPECT_THAT(controller.Log(), testing::Not(testing::HasSubstr("Loaded a cache")));
  }
}

}  // namespace
}  // namespace nlc::e2e
