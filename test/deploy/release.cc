#include "test/deploy/release.h"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_split.h"
#include "test/harness/error.h"

namespace nlc::deploy {

std::string Succeed(const harness::Command& command, Duration timeout) {
  const harness::CommandResult result = harness::RunCommand(command, timeout);
  if (result.exit_code != 0) {
    harness::Fail("{} failed: {}{}", command.arguments.front(), result.output, result.errors);
  }
  return result.output;
}

void BuildImage(const std::string& archive) {
  const std::filesystem::path program = harness::BuiltProgram(kName);
  Succeed({.arguments = {"scripts/image", program.parent_path(), archive}});
}

bool RolledOut(const harness::Json& deployment) {
  const harness::Json& status = deployment.at("status");
  const int wanted = deployment.at("spec").at("replicas");
  return status.value("observedGeneration", 0) == deployment.at("metadata").at("generation") &&
         status.value("replicas", 0) == wanted && status.value("updatedReplicas", 0) == wanted &&
         status.value("readyReplicas", 0) == wanted;
}

Release::Release(harness::ControlPlane& cluster, std::string name_space)
    : cluster_(cluster),
      name_space_(std::move(name_space)),
      kubeconfig_(cluster.WriteKubeconfig(cluster.admin().endpoint())) {
  // Resetting the cluster leaves these behind.
  for (const char* kind : {"deployments", "replicasets"}) {
    cluster.admin().Delete(fmt::format("/apis/apps/v1/namespaces/{}/{}", name_space_, kind));
  }
}

harness::Command Release::Tool(std::string_view program, std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {harness::FindProgram(program), "--kubeconfig=" + kubeconfig_,
                                       "--namespace=" + name_space_});
  return {.arguments = std::move(arguments), .environment = {{"HOME", home_.path()}}};
}

std::string Release::Apply(std::string_view mode, std::string_view values) const {
  return Helm({"upgrade", "--install", "--create-namespace", std::string(kName),
               "--set=apiServer.port=" + ApiServerPort(), "./helm",
               fmt::format("--set=mode={}", mode),
               "--values=" + home_.Write("values.yaml", values)});
}

void Release::Uninstall() const { Helm({"uninstall", std::string(kName)}); }

std::string Release::Helm(std::vector<std::string> arguments) const {
  return Succeed(Tool("helm", std::move(arguments)));
}

void Release::KubectlApply(const std::string& manifests) const {
  // With --namespace, kubectl would refuse the objects for kube-node-lease.
  Succeed({.arguments = {harness::FindProgram("kubectl"), "--kubeconfig=" + kubeconfig_, "apply",
                         "--filename=-"},
           .environment = {{"HOME", home_.path()}},
           .input = manifests});
}

std::string Release::Nlctl(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {"exec", fmt::format("deployment/{}", kName), "--", "nlctl"});
  return Succeed(Tool("kubectl", std::move(arguments)));
}

std::string Release::ApiServerPort() const {
  const std::string& url = cluster_.admin().endpoint().url;
  return url.substr(url.rfind(':') + 1);
}

std::string Release::User() const {
  return fmt::format("system:serviceaccount:{}:{}", name_space_, kName);
}

std::string Release::DeploymentPath() const {
  return fmt::format("/apis/apps/v1/namespaces/{}/deployments/{}", name_space_, kName);
}

harness::Json Release::PodTemplate() const {
  return cluster_.admin().Get(DeploymentPath()).at("spec").at("template");
}

bool Release::May(std::string_view action) const {
  const std::vector<std::string> arguments =
      absl::StrSplit(fmt::format("auth can-i --as={} {}", User(), action), ' ');
  const harness::CommandResult answer = harness::RunCommand(Tool("kubectl", arguments));
  if (answer.output != "yes\n" && answer.output != "no\n") harness::Fail("{}", answer.errors);
  return answer.output == "yes\n";
}

}  // namespace nlc::deploy
