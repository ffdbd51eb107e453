#include "cmd/kubectl-node_lifecycle/release.h"

#include <fmt/ranges.h>

#include <map>
#include <utility>
#include <vector>

#include "base/status.h"
#include "kube/objects/validation.h"

namespace nlc::plugin {
namespace {

using Strings = std::map<std::string, std::string>;

Strings FlagsOf(const Json& deployment) {
  Strings flags;
  for (const auto& argument : At<Arguments>(deployment, "/spec/template/spec/containers/0/args")) {
    const size_t equals = argument.find('=');
    flags[argument.substr(0, equals)] =
        equals == std::string::npos ? "true" : argument.substr(equals + 1);
  }
  return flags;
}

Release ReleaseOf(const Json& deployment) {
  Strings flags = FlagsOf(deployment);
  const auto flag = [&](const char* name, const std::string& otherwise) {
    return flags.try_emplace(name, otherwise).first->second;
  };
  std::vector<std::string> labels;
  for (const auto& [key, value] : At<Strings>(deployment, "/spec/selector/matchLabels"))
    labels.push_back(fmt::format("{}={}", key, value));
  const std::string name_space = At(deployment, "/metadata/namespace");
  return {.name_space = name_space,
          .pod_selector = fmt::format("{}", fmt::join(labels, ",")),
          .grpc_address = flag("--grpc-bind-address", "127.0.0.1:9441"),
          .needs_tls = flags.contains("--grpc-tls-cert-file"),
          .dry_run = flag("--dry-run", "false") == "true",
          .companion = flag("--companion", "false") == "true",
          .election_namespace = flag("--leader-elect-resource-namespace", name_space),
          .election_name = flag("--leader-elect-resource-name", "node-lifecycle-controller")};
}

absl::StatusOr<Release> FindIn(const Kubectl& kubectl, const std::string& where,
                               const std::string& helm_release) {
  std::string selector = "--selector=app.kubernetes.io/component=node-lifecycle-controller";
  if (!helm_release.empty()) selector += ",app.kubernetes.io/instance=" + helm_release;
  NLC_ASSIGN_OR_RETURN(const Json list, kubectl.Object({"get", "deployments", where, selector}));
  const auto found = At<Json::array_t>(list, "/items");
  if (found.empty())
    return absl::NotFoundError("no release of node-lifecycle-controller is installed");
  if (found.size() == 1) return ReleaseOf(found.front());

  std::vector<std::string> choices;
  choices.reserve(found.size());
  for (const Json& deployment : found) {
    choices.push_back(fmt::format("-n {} --release {}", At(deployment, "/metadata/namespace"),
                                  At(deployment, "/metadata/labels/app.kubernetes.io~1instance")));
  }
  return InvalidArgument("there are several releases; choose one with {}",
                         fmt::join(choices, " or "));
}

}  // namespace

absl::StatusOr<Release> FindRelease(const Kubectl& kubectl, const std::string& name_space,
                                    const std::string& helm_release) {
  NLC_RETURN_IF_ERROR(WithContext(kube::ValidateLabelValue(helm_release), "--release"));
  if (!name_space.empty()) {
    NLC_RETURN_IF_ERROR(WithContext(kube::ValidateNamespace(name_space), "--namespace"));
    return WithContext(FindIn(kubectl, "--namespace=" + name_space, helm_release),
                       "namespace " + name_space);
  }
  absl::StatusOr<Release> release = FindIn(kubectl, "--namespace=kube-system", helm_release);
  if (release.ok() || absl::IsInvalidArgument(release.status())) return release;
  release = FindIn(kubectl, "--all-namespaces", helm_release);
  return absl::IsUnknown(release.status())
             ? WithContext(std::move(release), "give the controller's namespace with -n")
             : release;
}

}  // namespace nlc::plugin
