#include "kube/config/kubeconfig_entry.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/yaml_field.h"
#include "kube/config/secrets.h"
#include "kube/config/server_url.h"

namespace nlc::kube {
namespace {

std::string ResolvePath(const KubeconfigEntry& entry, const std::string& path) {
  return path.empty() ? "" : (std::filesystem::path(entry.file).parent_path() / path).string();
}

// A field such as client-key, which names a file or has a -data form.
struct PemField {
  bool given() const { return !origin.empty(); }

  std::string origin;  // for errors
  std::string path;
  std::string content;
};

absl::StatusOr<PemField> ReadPemField(const KubeconfigEntry& entry, const YamlField& fields,
                                      const std::string& key, const ConfigSources& sources) {
  const std::string path = fields[key].Text();
  const std::string data = fields[key + "-data"].Text();
  if (!path.empty() && !data.empty()) {
    return InvalidArgument("{0} and {0}-data cannot both be given", key);
  }
  PemField field{.path = ResolvePath(entry, path)};
  if (!data.empty()) {
    field.origin = key + "-data";
    if (!absl::Base64Unescape(data, &field.content)) {
      return InvalidArgument("{} is not base64", field.origin);
    }
  } else if (!path.empty()) {
    // A key pasted in place of its path must not be quoted in an error.
    if (path.find("-----") != std::string::npos || path.starts_with("LS0tLS")) {
      return InvalidArgument("{0} must name a file; base64 of PEM goes in {0}-data", key);
    }
    field.origin = fmt::format("{} {}", key, Quoted(field.path));
    NLC_ASSIGN_OR_RETURN(field.content,
                         WithContext(sources.read_file(field.path, kMaxSecretFileBytes), key));
  }
  return field;
}

absl::Status ReadTrust(const KubeconfigEntry& cluster, const YamlField& fields,
                       const ConfigSources& sources, ConnectionConfig& config) {
  config.skip_tls_verify = fields["insecure-skip-tls-verify"].Flag();
  NLC_ASSIGN_OR_RETURN(const PemField authority,
                       ReadPemField(cluster, fields, "certificate-authority", sources));
  if (authority.given()) {
    if (config.skip_tls_verify) {
      return InvalidArgument("insecure-skip-tls-verify contradicts {}", authority.origin);
    }
    NLC_RETURN_IF_ERROR(WithContext(CheckCertificates(authority.content), authority.origin));
    config.ca_bundle = authority.content;
  }

  config.tls_server_name = fields["tls-server-name"].Text();
  if (config.tls_server_name.empty()) return absl::OkStatus();
  const std::string host = absl::AsciiStrToLower(BracketIpv6(config.tls_server_name));
  if (const auto url = ParseServerUrl(host); !url.ok() || url->host != host) {
    return InvalidArgument("tls-server-name {} is not a host name", Quoted(config.tls_server_name));
  }
  return absl::OkStatus();
}

absl::Status ReadCluster(const KubeconfigEntry& cluster, const YamlField& fields,
                         const ConfigSources& sources, ConnectionConfig& config) {
  NLC_RETURN_IF_ERROR(ReadTrust(cluster, fields, sources, config));

  const bool overridden = !sources.master.empty();
  const std::string server = overridden ? sources.master : fields["server"].Text();
  if (server.empty()) return InvalidArgument("it has no server");
  const auto url = ParseServerUrl(server, !config.ca_bundle.empty() || config.skip_tls_verify);
  if (!url.ok()) return WithContext(url.status(), overridden ? "--master" : "server");
  config.server = url->ToString();

  if (const std::string text = fields["proxy-url"].Text(); !text.empty()) {
    NLC_ASSIGN_OR_RETURN(config.proxy_url, WithContext(ParseProxyUrl(text), "proxy-url"));
  }
  return absl::OkStatus();
}

absl::Status ReadAuthorization(const KubeconfigEntry& user, const YamlField& fields,
                               const ConfigSources& sources, CredentialConfig& config) {
  const std::string token = fields["token"].Text();
  const std::string username = fields["username"].Text();
  const std::string password = fields["password"].Text();
  config.token_file = ResolvePath(user, fields["tokenFile"].Text());
  const bool has_token = !token.empty() || !config.token_file.empty();

  if (!username.empty() || !password.empty()) {
    if (has_token) return InvalidArgument("a token and a password cannot both be given");
    config.initial.authorization = "Basic " + absl::Base64Escape(username + ":" + password);
  } else if (!config.token_file.empty()) {
    const auto content = sources.read_file(config.token_file, kMaxSecretFileBytes);
    if (!content.ok() && token.empty()) return WithContext(content.status(), "tokenFile");
    NLC_ASSIGN_OR_RETURN(
        config.initial.authorization,
        WithContext(BearerAuthorization(content.value_or(token)), Quoted(config.token_file)));
  } else if (has_token) {
    NLC_ASSIGN_OR_RETURN(config.initial.authorization, BearerAuthorization(token));
  }
  return absl::OkStatus();
}

absl::Status ReadClientCertificate(const KubeconfigEntry& user, const YamlField& fields,
                                   const ConfigSources& sources, CredentialConfig& config) {
  NLC_ASSIGN_OR_RETURN(const PemField chain,
                       ReadPemField(user, fields, "client-certificate", sources));
  NLC_ASSIGN_OR_RETURN(const PemField key, ReadPemField(user, fields, "client-key", sources));
  if (!chain.given()) return absl::OkStatus();
  if (!key.given()) return InvalidArgument("a client certificate needs a client-key");
  config.initial.certificate = {.chain = chain.content, .key = key.content};
  config.certificate_file = chain.path;
  config.key_file = key.path;
  return WithContext(CheckClientCertificate(config.initial.certificate),
                     fmt::format("{} with {}", chain.origin, key.origin));
}

absl::StatusOr<std::vector<std::string>> ReadImpersonation(const YamlField& fields) {
  std::vector<std::string> headers;
  const auto add = [&](const std::string& name, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      if (!value.empty()) headers.push_back(fmt::format("Impersonate-{}: {}", name, value));
    }
  };
  add("User", {fields["as"].Text()});
  add("Uid", {fields["as-uid"].Text()});
  add("Group", fields["as-groups"].Texts());
  for (const YamlField& extra : fields["as-user-extra"].Entries())
    add("Extra-" + UrlEscape(extra.key()), extra.Texts());

  if (!headers.empty() && fields["as"].Text().empty()) {
    return InvalidArgument("as-uid, as-groups and as-user-extra need a user to be named in `as`");
  }
  if (!std::ranges::all_of(headers, IsHeaderValue)) {
    return InvalidArgument("a name to impersonate holds a control character");
  }
  return headers;
}

nlohmann::json YamlToJson(const YAML::Node& node) {  // NOLINT(misc-no-recursion): depth is limited
  if (node.IsScalar()) {
    // Unless it is quoted, it may be a number or a boolean.
    auto value = nlohmann::json::parse(node.Scalar(), nullptr, /*allow_exceptions=*/false);
    const bool typed = node.Tag() == "?" && (value.is_number() || value.is_boolean());
    return typed ? value : nlohmann::json(node.Scalar());
  }
  nlohmann::json json;
  if (node.IsSequence()) {
    json = nlohmann::json::array();
    for (const auto& item : node) json.push_back(YamlToJson(item));
  } else if (node.IsMap()) {
    json = nlohmann::json::object();
    for (const auto& entry : node) json[entry.first.Scalar()] = YamlToJson(entry.second);
  }
  return json;
}

nlohmann::json DescribeCluster(const YamlField& cluster, const ConnectionConfig& config) {
  nlohmann::json json;
  const auto set = [&](const char* key, const std::string& value) {
    if (!value.empty()) json[key] = value;
  };
  set("server", config.server);
  set("tls-server-name", config.tls_server_name);
  set("certificate-authority-data", absl::Base64Escape(config.ca_bundle));
  set("proxy-url", cluster["proxy-url"].Text());
  if (config.skip_tls_verify) json["insecure-skip-tls-verify"] = true;
  for (const YamlField& extension : cluster["extensions"].Items()) {
    if (extension["name"].Text() == "client.authentication.k8s.io/exec") {
      json["config"] = YamlToJson(extension["extension"].node());
    }
  }
  return json;
}

absl::StatusOr<ExecConfig> ReadExec(const KubeconfigEntry& user, const YamlField& fields,
                                    const YamlField& cluster, const ConnectionConfig& config) {
  ExecConfig exec{.api_version = fields["apiVersion"].Text(),
                  .command = fields["command"].Text(),
                  .args = fields["args"].Texts(),
                  .install_hint = fields["installHint"].Text()};
  if (exec.api_version != "client.authentication.k8s.io/v1" &&
      exec.api_version != "client.authentication.k8s.io/v1beta1") {
    return InvalidArgument("exec.apiVersion {} must be client.authentication.k8s.io/v1 or v1beta1",
                           Quoted(exec.api_version));
  }
  if (exec.command.empty()) return InvalidArgument("exec has no command");
  if (exec.command.find('/') != std::string::npos) exec.command = ResolvePath(user, exec.command);
  if (fields["interactiveMode"].Text() == "Always") {
    return InvalidArgument("exec.interactiveMode is Always, but a controller has no terminal");
  }
  for (const YamlField& variable : fields["env"].Items()) {
    const std::string name = variable["name"].Text();
    if (name.empty()) return InvalidArgument("each of exec.env needs a name");
    exec.env.push_back(fmt::format("{}={}", name, variable["value"].Text()));
  }

  nlohmann::json info;
  info["apiVersion"] = exec.api_version;
  info["kind"] = "ExecCredential";
  info["spec"]["interactive"] = false;
  if (fields["provideClusterInfo"].Flag())
    info["spec"]["cluster"] = DescribeCluster(cluster, config);
  exec.env.push_back("KUBERNETES_EXEC_INFO=" +
                     info.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  return exec;
}

absl::Status ReadUser(const KubeconfigEntry& user, const YamlField& fields,
                      const YamlField& cluster, const ConfigSources& sources,
                      ConnectionConfig& config) {
  if (fields["auth-provider"].present()) {
    return InvalidArgument(
        "auth-provider {} is not supported; use its exec plugin, or a token or certificate",
        Quoted(fields["auth-provider"]["name"].Text()));
  }
  CredentialConfig& credentials = config.credentials;
  NLC_RETURN_IF_ERROR(ReadAuthorization(user, fields, sources, credentials));
  NLC_RETURN_IF_ERROR(ReadClientCertificate(user, fields, sources, credentials));
  if (fields["exec"].present() && credentials.initial == Credential{}) {
    NLC_ASSIGN_OR_RETURN(credentials.exec, ReadExec(user, fields["exec"], cluster, config));
  }
  NLC_ASSIGN_OR_RETURN(config.impersonation, ReadImpersonation(fields));
  return absl::OkStatus();
}

}  // namespace

// A field of the wrong type reads as empty, which can cause a second error. FromCluster and
// ApplyUser report the wrong type.

absl::StatusOr<ConnectionConfig> FromCluster(const KubeconfigEntry& cluster,
                                             const ConfigSources& sources) {
  ConnectionConfig config;
  absl::Status status;
  status.Update(ReadCluster(cluster, {cluster.body, status}, sources, config));
  if (!status.ok()) return status;
  return config;
}

absl::Status ApplyUser(const KubeconfigEntry& user, const KubeconfigEntry& cluster,
                       const ConfigSources& sources, ConnectionConfig& config) {
  absl::Status status;
  status.Update(ReadUser(user, {user.body, status}, {cluster.body, status}, sources, config));
  return status;
}

}  // namespace nlc::kube
