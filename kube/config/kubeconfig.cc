#include "kube/config/kubeconfig.h"

#include <cstdlib>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/yaml_field.h"
#include "kube/config/kubeconfig_entry.h"
#include "kube/config/secrets.h"
#include "kube/config/server_url.h"

namespace nlc::kube {
namespace {

constexpr size_t kMaxKubeconfigBytes = size_t{4} << 20U;

std::string ServiceAccountFile(std::string_view name) {
  return fmt::format("/var/run/secrets/kubernetes.io/serviceaccount/{}", name);
}

using EntriesByName = std::map<std::string, KubeconfigEntry>;

// Several files as one. As with kubectl, the first to define a name wins, with its whole entry.
struct MergedKubeconfig {
  std::string Describe() const {
    return "kubeconfig " +
           absl::StrJoin(files, ", ",
                         [](std::string* out, const std::string& file) { *out += Quoted(file); });
  }

  std::vector<std::string> files;
  std::string current_context;
  EntriesByName clusters;
  EntriesByName users;
  EntriesByName contexts;
};

absl::Status MergeEntries(const std::string& file, const YamlField& root, const std::string& kind,
                          EntriesByName& entries) {
  std::set<std::string> names;
  for (const YamlField& item : root[kind + "s"].Items()) {
    const std::string name = item["name"].Text();
    if (!names.insert(name).second && !name.empty()) {
      return InvalidArgument("two {}s are named {}", kind, Quoted(name));
    }
    entries.emplace(name, KubeconfigEntry{file, item[kind].node()});
  }
  return absl::OkStatus();
}

absl::Status MergeDocument(const std::string& file, const std::string& text,
                           MergedKubeconfig& merged) {
  NLC_ASSIGN_OR_RETURN(const YAML::Node document, ParseYaml(text, YamlSurplus::kIgnore));
  absl::Status status;
  const YamlField root(document, status);
  if (const std::string kind = root["kind"].Text(); !kind.empty() && kind != "Config") {
    return InvalidArgument("its kind is {}, not Config", Quoted(kind));
  }
  if (merged.current_context.empty()) merged.current_context = root["current-context"].Text();
  status.Update(MergeEntries(file, root, "cluster", merged.clusters));
  status.Update(MergeEntries(file, root, "user", merged.users));
  status.Update(MergeEntries(file, root, "context", merged.contexts));
  merged.files.push_back(file);
  return status;
}

// Skips files that do not exist, and is kNotFound if none does.
absl::StatusOr<MergedKubeconfig> MergeFiles(const std::vector<std::string>& files,
                                            const ConfigSources& sources) {
  MergedKubeconfig merged;
  absl::Status missing;
  for (const std::string& file : files) {
    const auto text = sources.read_file(file, kMaxKubeconfigBytes);
    if (absl::IsNotFound(text.status())) {
      missing.Update(WithContext(text.status(), "kubeconfig"));
    } else if (!text.ok()) {
      return WithContext(text.status(), "kubeconfig");
    } else if (const absl::Status status = MergeDocument(file, *text, merged); !status.ok()) {
      return WithContext(status, "kubeconfig " + Quoted(file));
    }
  }
  if (merged.files.empty()) return missing;
  return merged;
}

absl::StatusOr<ConnectionConfig> FromKubeconfig(const MergedKubeconfig& merged,
                                                const ConfigSources& sources) {
  const std::string& name = sources.context.empty() ? merged.current_context : sources.context;
  if (name.empty() && !sources.master.empty()) return FromCluster({}, sources);
  if (name.empty()) {
    return InvalidArgument("{}: no current-context is set, and no --context is given",
                           merged.Describe());
  }
  const auto undefined = [&](std::string_view kind, const std::string& missing) {
    return InvalidArgument("{}: no {} is named {}", merged.Describe(), kind, Quoted(missing));
  };
  const auto within = [](const auto& result, std::string_view kind, const auto& entry) {
    return WithContext(result, fmt::format("kubeconfig {}: {} {}", Quoted(entry->second.file), kind,
                                           Quoted(entry->first)));
  };

  const auto context = merged.contexts.find(name);
  if (context == merged.contexts.end()) return undefined("context", name);
  absl::Status status;
  const YamlField fields(context->second.body, status);
  const std::string cluster_name = fields["cluster"].Text();
  const std::string user_name = fields["user"].Text();
  if (cluster_name.empty()) status.Update(InvalidArgument("it names no cluster"));
  if (!status.ok()) return within(status, "context", context);

  const auto cluster = merged.clusters.find(cluster_name);
  if (cluster == merged.clusters.end()) return undefined("cluster", cluster_name);
  NLC_ASSIGN_OR_RETURN(ConnectionConfig config,
                       within(FromCluster(cluster->second, sources), "cluster", cluster));

  if (user_name.empty() || !config.server.starts_with("https:")) return config;
  const auto user = merged.users.find(user_name);
  if (user == merged.users.end()) return undefined("user", user_name);
  status = ApplyUser(user->second, cluster->second, sources, config);
  if (!status.ok()) return within(status, "user", user);
  return config;
}

// A service account is a kubeconfig with fixed paths.
absl::StatusOr<ConnectionConfig> FromServiceAccount(const std::string& address,
                                                    const ConfigSources& sources) {
  YAML::Node body;
  body["server"] = "https://" + address;
  body["certificate-authority"] = ServiceAccountFile("ca.crt");
  body["tokenFile"] = ServiceAccountFile("token");
  const KubeconfigEntry entry{.body = body};

  NLC_ASSIGN_OR_RETURN(ConnectionConfig config, FromCluster(entry, sources));
  if (config.server.starts_with("https:"))
    NLC_RETURN_IF_ERROR(ApplyUser(entry, entry, sources, config));
  return config;
}

// Empty outside a pod.
std::string InClusterAddress(const ConfigSources& sources) {
  const std::string host = sources.get_variable("KUBERNETES_SERVICE_HOST");
  const std::string port = sources.get_variable("KUBERNETES_SERVICE_PORT");
  return host.empty() || port.empty() ? "" : fmt::format("{}:{}", BracketIpv6(host), port);
}

absl::StatusOr<ConnectionConfig> FromFirstSource(const ConfigSources& sources) {
  std::vector<std::string> files = {sources.kubeconfig};
  if (sources.kubeconfig.empty()) {
    files = absl::StrSplit(sources.get_variable("KUBECONFIG"), ':', absl::SkipEmpty());
  }
  if (!files.empty()) {
    NLC_ASSIGN_OR_RETURN(const MergedKubeconfig merged, MergeFiles(files, sources));
    return FromKubeconfig(merged, sources);
  }

  // Only a kubeconfig has contexts, and a pod may have no service account mounted.
  absl::Status missing = absl::NotFoundError(
      "no cluster is configured: pass --kubeconfig or --master, set $KUBECONFIG, create "
      "~/.kube/config, or run in a pod");
  if (const std::string address = InClusterAddress(sources);
      !address.empty() && sources.context.empty()) {
    auto config = WithContext(FromServiceAccount(address, sources), "the pod's service account");
    if (!absl::IsNotFound(config.status())) return config;
    missing = config.status();
  }
  if (const std::string home = sources.get_variable("HOME"); !home.empty()) {
    const auto merged = MergeFiles({home + "/.kube/config"}, sources);
    if (merged.ok()) return FromKubeconfig(*merged, sources);
    if (!absl::IsNotFound(merged.status())) return merged.status();
  }
  if (!sources.context.empty()) {
    return InvalidArgument("--context {} needs a kubeconfig, and none was found",
                           Quoted(sources.context));
  }
  if (sources.master.empty()) return missing;
  return FromCluster({}, sources);
}

absl::StatusOr<std::string> ProxyFromEnvironment(const ServerUrl& server,
                                                 const ConfigSources& sources) {
  const auto in_either_case = [&](const std::string& name) {
    const std::string value = sources.get_variable(name.c_str());
    return value.empty() ? sources.get_variable(absl::AsciiStrToLower(name).c_str()) : value;
  };
  const std::string name = server.tls ? "HTTPS_PROXY" : "HTTP_PROXY";
  const std::string text = in_either_case(name);
  if (text.empty() || BypassesProxy(server, in_either_case("NO_PROXY"))) return "";
  return WithContext(ParseProxyUrl(text), "$" + name);
}

}  // namespace

std::string GetEnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one
  return value == nullptr ? "" : value;
}

absl::StatusOr<ConnectionConfig> LoadConnectionConfig(const ConfigSources& sources) {
  NLC_ASSIGN_OR_RETURN(ConnectionConfig config, FromFirstSource(sources));
  if (config.proxy_url.empty()) {
    NLC_ASSIGN_OR_RETURN(const ServerUrl server, ParseServerUrl(config.server));
    NLC_ASSIGN_OR_RETURN(config.proxy_url, ProxyFromEnvironment(server, sources));
  }
  config.pod_namespace =
      sources.read_file(ServiceAccountFile("namespace"), kMaxSecretFileBytes).value_or("");
  absl::StripAsciiWhitespace(&config.pod_namespace);
  return config;
}

}  // namespace nlc::kube
