#include "kube/config/kubeconfig.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "test/harness/certificates.h"
#include "test/harness/files.h"

namespace nlc::kube {
namespace {

using ::testing::HasSubstr;

// Files and variables exist only in memory.
class KubeconfigTest : public testing::Test {
 protected:
  KubeconfigTest() {
    harness::CertificateAuthority authority;
    const harness::KeyPair pair = authority.IssueClient("me");
    files_["/etc/k/ca.crt"] = harness::ReadFile(authority.certificate_file());
    files_["/etc/k/me.crt"] = harness::ReadFile(pair.certificate_file);
    files_["/etc/k/me.key"] = harness::ReadFile(pair.key_file);
    files_["/etc/k/other.key"] = harness::ReadFile(authority.IssueClient("other").key_file);
    files_["/etc/k/token"] = "\uFEFFfrom-file\r\n";
  }

  static std::string Document(std::string_view cluster, std::string_view user = "") {
    return fmt::format(
        "current-context: c\n"
        "contexts: [{{name: c, context: {{cluster: k, user: u}}}}]\n"
        "clusters: [{{name: k, cluster: {{{}}}}}]\n"
        "users: [{{name: u, user: {{{}}}}}]\n",
        cluster, user);
  }

  absl::StatusOr<ConnectionConfig> Load(ConfigSources sources = {}) {
    sources.get_variable = [this](const char* name) { return variables_[name]; };
    sources.read_file = [this](const std::string& path, size_t) -> absl::StatusOr<std::string> {
      if (!files_.contains(path)) return absl::NotFoundError("cannot read " + path);
      return files_[path];
    };
    return LoadConnectionConfig(sources);
  }
  absl::StatusOr<ConnectionConfig> LoadText(const std::string& text) {
    files_["/etc/k/config"] = text;
    return Load({.kubeconfig = "/etc/k/config"});
  }
  absl::StatusOr<ConnectionConfig> LoadUser(std::string_view user) {
    return LoadText(Document("server: https://api", user));
  }
  // The server, or else the error.
  std::string Server(ConfigSources sources = {}) {
    const auto config = Load(std::move(sources));
    return config.ok() ? config->server : std::string(config.status().message());
  }

  void EnterPod() {
    const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount/";
    variables_["KUBERNETES_SERVICE_HOST"] = "fd00::1";
    variables_["KUBERNETES_SERVICE_PORT"] = "443";
    files_[folder + "ca.crt"] = files_["/etc/k/ca.crt"];
    files_[folder + "token"] = "pod-token";
    files_[folder + "namespace"] = "ours\n";
  }

  std::map<std::string, std::string> files_;
  std::map<std::string, std::string> variables_;
};

TEST_F(KubeconfigTest, TakesTheFirstSourceThatThereIs) {
  variables_["HOME"] = "/home/me";
  EXPECT_THAT(Server(), HasSubstr("no cluster is configured"));
  EXPECT_EQ(Server({.master = "localhost:8080"}), "http://localhost:8080");
  EXPECT_THAT(Server({.context = "c"}), HasSubstr("needs a kubeconfig"));
  variables_["KUBERNETES_SERVICE_HOST"] = variables_["KUBERNETES_SERVICE_PORT"] = "1";
  EXPECT_THAT(Server(), HasSubstr("service account: certificate-authority: cannot read"));

  files_["/home/me/.kube/config"] = Document("server: https://home");
  EXPECT_EQ(Server(), "https://home");
  EnterPod();
  EXPECT_EQ(Server(), "https://[fd00::1]");
  EXPECT_EQ(Server({.context = "c"}), "https://home");
  variables_["KUBECONFIG"] = "/listed";
  EXPECT_THAT(Server(), HasSubstr("cannot read /listed"));  // never another cluster instead
  files_["/listed"] = Document("server: https://listed");
  EXPECT_EQ(Server(), "https://listed");
  files_["/flag"] = Document("server: https://flag");
  EXPECT_EQ(Server({.kubeconfig = "/flag"}), "https://flag");
  EXPECT_EQ(Server({.kubeconfig = "/flag", .master = "https://other"}), "https://other");
  EXPECT_EQ(Load().value().pod_namespace, "ours");
}

TEST_F(KubeconfigTest, UsesTheServiceAccountInAPod) {
  EnterPod();
  const ConnectionConfig config = Load({.master = "api:6443"}).value();
  EXPECT_EQ(config.server, "https://api:6443");
  EXPECT_EQ(config.ca_bundle, files_["/etc/k/ca.crt"]);
  EXPECT_EQ(config.credentials.initial.authorization, "Bearer pod-token");
  EXPECT_THAT(config.credentials.token_file, HasSubstr("serviceaccount/token"));
}

TEST_F(KubeconfigTest, MergesAListWithTheFirstDefinitionWinning) {
  variables_["KUBECONFIG"] = "/absent::/empty:/first:/etc/k/second";
  files_["/empty"] = "kind: Config\nclusters: null\nusers:\ncontexts: []\ncurrent-context: ''\n";
  files_["/first"] =
      "clusters: [{name: k, cluster: {server: https://first}}, {name: unused, cluster: 7}]\n"
      "contexts: [{name: d, context: {cluster: k}}]";
  files_["/etc/k/second"] =
      Document("server: https://second, tls-server-name: x", "tokenFile: token");
  const ConnectionConfig config = Load().value();
  EXPECT_EQ(config.server, "https://first");
  EXPECT_EQ(config.tls_server_name, "");
  EXPECT_EQ(config.credentials.initial.authorization, "Bearer from-file");
  EXPECT_EQ(Load({.context = "d"}).value().credentials.initial.authorization, "");
}

TEST_F(KubeconfigTest, ReadsCertificatesFromFilesOrInline) {
  const auto inline_data = [this](const std::string& name) {
    return absl::Base64Escape(files_["/etc/k/" + name]);
  };
  for (const std::string& text :
       {Document("server: api, certificate-authority: ca.crt",
                 "client-certificate: /etc/k/me.crt, client-key: me.key"),
        Document(
            "server: api, certificate-authority-data: " + inline_data("ca.crt").insert(64, "\n  "),
            fmt::format("client-certificate-data: {}, client-key-data: {}", inline_data("me.crt"),
                        inline_data("me.key")))}) {
    const ConnectionConfig config = LoadText(text).value();
    EXPECT_EQ(config.server, "https://api");
    EXPECT_EQ(config.ca_bundle, files_["/etc/k/ca.crt"]);
    EXPECT_EQ(config.credentials.initial.certificate.chain, files_["/etc/k/me.crt"]);
    EXPECT_EQ(config.credentials.initial.certificate.key, files_["/etc/k/me.key"]);
  }
}

TEST_F(KubeconfigTest, AcceptsCertificatesAsAWindowsEditorSavesThem) {
  for (const char* name : {"/etc/k/ca.crt", "/etc/k/me.crt", "/etc/k/me.key"})
    files_[name] = "\uFEFF" + absl::StrReplaceAll(files_[name], {{"\n", "\r\n"}});
  const auto config = LoadText(Document("server: api, certificate-authority: ca.crt",
                                        "client-certificate: me.crt, client-key: me.key"));
  EXPECT_EQ(config.status(), absl::OkStatus());
}

TEST_F(KubeconfigTest, ChoosesAmongTokensPasswordsAndPlugins) {
  for (const auto& [user, expected] : std::vector<std::pair<std::string, std::string>>{
           {"token: 0123", "Bearer 0123"},
           {"token: inline, tokenFile: token", "Bearer from-file"},
           {"token: inline, tokenFile: absent", "Bearer inline"},
           {"token: inline, exec: {command: unused}", "Bearer inline"},
           {"username: me, password: secret", "Basic bWU6c2VjcmV0"},
           {"token: null, exec: null, auth-provider: null", ""}}) {
    const CredentialConfig config = LoadUser(user).value().credentials;
    EXPECT_EQ(config.initial.authorization, expected);
    EXPECT_FALSE(config.exec);
  }
  const auto plain = LoadText(Document("server: http://api", "token: secret"));
  EXPECT_EQ(plain.value().credentials.initial.authorization, "");
}

TEST_F(KubeconfigTest, DescribesTheClusterToAPluginThatAsks) {
  const auto config = LoadText(Document(
      "server: https://api, extensions: [{name: client.authentication.k8s.io/exec, "
      "extension: {audience: '1', tries: [2, true, x]}}]",
      "exec: {apiVersion: client.authentication.k8s.io/v1, command: bin/login, args: [-n, 1], "
      "env: [{name: A, value: b}], provideClusterInfo: true}"));
  const ExecConfig exec = config.value().credentials.exec.value_or(ExecConfig{});
  EXPECT_EQ(exec.command, "/etc/k/bin/login");
  EXPECT_EQ(exec.args, (std::vector<std::string>{"-n", "1"}));
  EXPECT_EQ(exec.env,
            (std::vector<std::string>{
                "A=b", R"(KUBERNETES_EXEC_INFO={"apiVersion":"client.authentication.k8s.io/v1",)"
                       R"("kind":"ExecCredential","spec":{"cluster":{"config":{"audience":"1",)"
                       R"("tries":[2,true,"x"]},"server":"https://api"},"interactive":false}})"}));
}

TEST_F(KubeconfigTest, ChoosesAProxyAsKubectlDoes) {
  variables_["https_proxy"] = "proxy:3128";
  for (const auto& [server, no_proxy, proxied] :
       std::vector<std::tuple<std::string, std::string, bool>>{
           {"api.example", "", true},
           {"api.example", "*", false},
           {"API.example", "other, Example", false},
           {"api.example", "ample", true},
           {"api.example", "*.example", false},
           {"example", ".example", true},
           {"example:6443", "example:6443", false},
           {"example:6443", "example:443", true},
           {"192.0.2.9", "192.0.2.8/29", false},
           {"192.0.2.16", "192.0.2.8/29,2.16,::/0,192.0.2.16/33", true},
           {"[fd00::443]", "fd00::443", false},
           {"[fd00::1]", "[fd00::1]:443", false},
           {"127.0.0.2", "", false},
           {"localhost", "", false}}) {
    variables_["NO_PROXY"] = no_proxy;
    EXPECT_EQ(Load({.master = "https://" + server}).value().proxy_url,
              proxied ? "http://proxy:3128/" : "")
        << server << " with " << no_proxy;
  }
  EXPECT_EQ(Load({.master = "http://api"}).value().proxy_url, "");
  for (const auto& [given, expected] :
       {std::pair("socks5://p:1", "socks5h://p:1/"), std::pair("http://p", "http://p:80/")}) {
    const auto config = LoadText(Document(fmt::format("server: localhost, proxy-url: {}", given)));
    EXPECT_EQ(config.value().proxy_url, expected);
  }
}

TEST_F(KubeconfigTest, ErrorsNameTheFileAndTheCauseButNoSecret) {
  const auto user = [](std::string_view fields) { return Document("server: https://api", fields); };
  const std::string exec = "exec: {apiVersion: client.authentication.k8s.io/v1";
  files_["/etc/k/wide"] = std::string("\xFF\xFE-\0-\0", 6);
  files_["/etc/k/cut.crt"] = files_["/etc/k/ca.crt"] + files_["/etc/k/me.crt"].substr(0, 200);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "no current-context"},
      {"SECRET", "line 1: expected a mapping"},
      {"kind: Pod", "not Config"},
      {"\nusers: SECRET", "line 2: users: expected a list"},
      {"users: [{name: a}, {name: a}]", "two users are named \"a\""},
      {R"(current-context: "a\nb")", R"(no context is named "a\nb")"},
      {"current-context: c\ncontexts: [{name: c}]", "names no cluster"},
      {"current-context: c\ncontexts: [{name: c, context: {cluster: k}}]", "no cluster is named"},
      {Document(""), "cluster \"k\": it has no server"},
      {Document("server: [a]"), "line 3: server: expected a single value"},
      {Document("server: ftp://api"), "https:// or http://"},
      {Document("server: https://me:SECRET@api"), "no user, password"},
      {Document("server: https://api:99999"), "not a valid URL"},
      {Document("server: api, proxy-url: ftp://me:SECRET@p"), "proxy-url: the URL must"},
      {Document("server: api, tls-server-name: a/b"), "not a host name"},
      {Document("server: api, insecure-skip-tls-verify: maybe"), "neither true nor false"},
      {Document("insecure-skip-tls-verify: true, certificate-authority: ca.crt"), "contradicts"},
      {Document("certificate-authority: a, certificate-authority-data: b"), "cannot both"},
      {Document("certificate-authority: absent"), "cannot read /etc/k/absent"},
      {Document("certificate-authority: me.key"), "no PEM certificate"},
      {Document("certificate-authority: cut.crt"), "cut.crt\": a PEM certificate is damaged"},
      {user("client-certificate: me.crt"), "needs a client-key"},
      {user("client-certificate: me.crt, client-key: other.key"), "does not belong"},
      {user("client-certificate: me.crt, client-key: me.crt"), "not an unencrypted PEM"},
      {user("client-key-data: SECRET!"), "client-key-data is not base64"},
      {user("client-key: LS0tLSSECRET"), "client-key must name a file"},
      {user("token: SECRET, password: SECRET"), "a token and a password"},
      {user(R"(token: "SECRET\r\nX: y")"), "line break"},
      {user("token: [SECRET]"), "token: expected a single value"},
      {user(R"(tokenFile: "a\0b")"), "tokenFile: the value holds a NUL"},
      {user("tokenFile: wide"), "UTF-16"},
      {Document("certificate-authority: wide"), "in UTF-8"},
      {user("tokenFile: absent"), "user \"u\": tokenFile: cannot read"},
      {user(R"(as: "a\r\nX: y")"), "control character"},
      {user("as-groups: [a]"), "need a user"},
      {user("auth-provider: {name: oidc, config: {id-token: SECRET}}"),
       "\"oidc\" is not supported"},
      {user("exec: {command: a}"), "exec.apiVersion"},
      {user(exec + "}"), "no command"},
      {user(exec + ", command: a, interactiveMode: Always}"), "no terminal"},
  };
  for (const auto& [text, expected] : cases) {
    const std::string error(LoadText(text).status().message());
    EXPECT_THAT(error, HasSubstr(expected)) << text;
    EXPECT_TRUE(error.starts_with("kubeconfig \"/etc/k/config\": ")) << error;
    EXPECT_EQ(error.find("SECRET"), std::string::npos) << error;
    EXPECT_EQ(error.find('\n'), std::string::npos) << error;
  }
}

}  // namespace
}  // namespace nlc::kube
