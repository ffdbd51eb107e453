#include "test/deploy/pod.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <exception>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "test/harness/objects.h"
#include "test/harness/socket.h"
#include "test/harness/wait.h"

namespace nlc::deploy {
namespace {

using harness::Json;

// It goes through skopeo, as it would on its way to a registry.
struct UnpackedImage {
  UnpackedImage() {
    const std::string archive = dir.Path("image.tar");
    const std::string skopeo = harness::FindProgram("skopeo");
    BuildImage(archive);
    Succeed({.arguments = {skopeo, "--insecure-policy", "copy", "oci-archive:" + archive,
                           "oci:" + dir.Path("layout:test")}});
    Succeed({.arguments = {harness::FindProgram("umoci"), "raw", "unpack", "--rootless", "--image",
                           dir.Path("layout:test"), dir.Path("root")}});
    config =
        Succeed({.arguments = {skopeo, "inspect", "--config", "oci:" + dir.Path("layout:test")}});
  }

  harness::TempDir dir;
  std::string config;
};

const UnpackedImage& Image() {
  static const UnpackedImage kImage;
  return kImage;
}

// The files of a volume.
Json Contents(const Release& release, const Json& volume) {
  const harness::Client& admin = release.cluster().admin();
  if (volume.contains("configMap")) {
    const std::string name = volume.at("configMap").at("name");
    return admin.Get(harness::ConfigMapPath(name, release.name_space())).at("data");
  }
  if (!volume.contains("secret")) return Json::object();
  const std::string name = volume.at("secret").at("secretName");
  Json files =
      admin.Get(fmt::format("/api/v1/namespaces/{}/secrets/{}", release.name_space(), name))
          .at("data");
  for (Json& file : files) {
    std::string decoded;
    absl::Base64Unescape(file.get<std::string>(), &decoded);
    file = decoded;
  }
  return files;
}

}  // namespace

std::string ImageRoot() { return Image().dir.Path("root"); }

Json ImageConfig() { return Json::parse(Image().config).at("config"); }

Pod::Pod(const Release& release)
    : release_(release),
      metrics_address_(harness::LoopbackAddress(harness::FreePort())),
      client_({.url = "http://" + metrics_address_}) {
  const Json spec = release.PodTemplate().at("spec");
  const Json& container = spec.at("containers").at(0);
  const Json& security = spec.at("securityContext");
  sandbox_ = {harness::FindProgram("bwrap"),
              "--die-with-parent",
              "--clearenv",
              "--unshare-user",
              "--unshare-pid",
              "--as-pid-1",
              "--cap-drop",
              "ALL",
              "--uid",
              security.at("runAsUser").dump(),
              "--gid",
              security.at("runAsGroup").dump(),
              "--bind",
              ImageRoot(),
              "/",
              "--proc",
              "/proc",
              "--dev",
              "/dev"};

  SyncVolumes();
  for (const Json& mount : container.at("volumeMounts")) {
    const std::string folder = volumes_.Path(mount.at("name").get<std::string>());
    sandbox_.insert(sandbox_.end(), {mount.value("readOnly", false) ? "--ro-bind" : "--bind",
                                     folder, mount.at("mountPath")});
  }
  MountServiceAccount();
  sandbox_.insert(sandbox_.end(), {"--remount-ro", "/"});
  SetEnvironment(container);

  process_.emplace(InSandbox(CommandLine(container)));
  for (const char* probe : {"livenessProbe", "readinessProbe"}) {
    const std::string path = container.at(probe).at("httpGet").at("path");
    harness::WaitFor(probe, [&] {
      process_->RequireRunning();
      return client_.Send({.target = path}).ok();
    });
  }
}

Pod::~Pod() {
  if (process_ && (testing::Test::HasFailure() || std::uncaught_exceptions() > 0)) {
    fmt::print("--- Pod at {}\n{}", metrics_address_, harness::LastLines(process_->Log(), 60));
  }
}

void Pod::SyncVolumes() const {
  const Json spec = release_.PodTemplate().at("spec");
  for (const Json& volume : spec.at("volumes")) {
    const std::string folder = volumes_.Path(volume.at("name").get<std::string>());
    std::filesystem::create_directory(folder);
    const Json files = Contents(release_, volume);
    for (const auto& file : files.items()) {
      harness::WriteFile(folder + "/" + file.key(), file.value().get<std::string>());
    }
  }
}

void Pod::MountServiceAccount() {
  const std::string account = release_.PodTemplate().at("spec").at("serviceAccountName");
  const harness::Endpoint endpoint =
      release_.cluster().EndpointForServiceAccount(release_.name_space(), account);
  std::filesystem::create_directory(volumes_.Path("account"));
  volumes_.Write("account/token", endpoint.token);
  volumes_.Write("account/ca.crt", harness::ReadFile(endpoint.ca_file));
  volumes_.Write("account/namespace", release_.name_space());
  sandbox_.insert(sandbox_.end(), {"--ro-bind", volumes_.Path("account"),
                                   "/var/run/secrets/kubernetes.io/serviceaccount"});
}

void Pod::SetEnvironment(const Json& container) {
  const Json config = ImageConfig();
  for (const Json& variable : config.at("Env")) {
    const std::string text = variable;
    environment_[text.substr(0, text.find('='))] = text.substr(text.find('=') + 1);
  }
  // On the host's network, the `kubernetes` Service is taken not to work.
  if (!release_.PodTemplate().at("spec").value("hostNetwork", false)) {
    environment_["KUBERNETES_SERVICE_HOST"] = "127.0.0.1";
    environment_["KUBERNETES_SERVICE_PORT"] = release_.ApiServerPort();
  }
  const std::map<std::string, std::string> fields = {{"status.hostIP", "127.0.0.1"},
                                                     {"spec.nodeName", "host"}};
  for (const Json& variable : container.at("env")) {
    const std::string name = variable.at("name");
    const std::string field =
        variable.value(Json::json_pointer("/valueFrom/fieldRef/fieldPath"), "");
    environment_[name] =
        field.empty() ? Expand(variable.at("value").get<std::string>()) : fields.at(field);
  }
}

std::string Pod::Expand(const std::string& text) const {
  std::map<std::string, std::string> references;
  for (const auto& [name, value] : environment_) references[fmt::format("$({})", name)] = value;
  return absl::StrReplaceAll(text, references);
}

std::vector<std::string> Pod::CommandLine(const Json& container) const {
  std::vector<std::string> command = ImageConfig().at("Entrypoint");
  for (const Json& item : container.at("args")) {
    const std::string argument = Expand(item.get<std::string>());
    command.push_back(argument.starts_with("--metrics-bind-address=")
                          ? "--metrics-bind-address=" + metrics_address_
                          : absl::StrReplaceAll(argument, {{"-address=:", "-address=127.0.0.1:"}}));
  }
  return command;
}

harness::Command Pod::InSandbox(const std::vector<std::string>& command) const {
  std::vector<std::string> arguments = sandbox_;
  for (const auto& [name, value] : environment_) {
    arguments.insert(arguments.end(), {"--setenv", name, value});
  }
  arguments.insert(arguments.end(), command.begin(), command.end());
  return {.arguments = arguments};
}

harness::Metrics Pod::Scrape() const {
  return harness::Metrics(client_.Send({.target = "/metrics"}).body);
}

std::string Pod::Exec(const std::vector<std::string>& command) const {
  return Succeed(InSandbox(command));
}

}  // namespace nlc::deploy
