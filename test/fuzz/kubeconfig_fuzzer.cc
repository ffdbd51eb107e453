// The input is a kubeconfig, and after a NUL byte the content of every file that it names. Nothing
// is read from disk, and no plugin is run.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/status.h"
#include "base/strings.h"
#include "kube/config/exec_plugin.h"
#include "kube/config/kubeconfig.h"
#include "kube/config/secrets.h"

namespace nlc::kube {
namespace {

void Require(bool invariant) {
  if (!invariant) std::abort();
}

void RequireOneLine(const absl::Status& status) {
  Require(Printable(Message(status)) == Message(status));
}

void FuzzKubeconfig(std::string_view input) {
  // UTF-16 is full of NULs, and is taken whole.
  const bool utf16 = input.starts_with("\xFF\xFE") || input.starts_with("\xFE\xFF");
  const size_t end = utf16 ? input.size() : std::min(input.find('\0'), input.size());
  const auto read_file = [&](const std::string& path, size_t /*max_bytes*/) {
    return std::string(path == "config" ? input.substr(0, end)
                                        : input.substr(std::min(end + 1, input.size())));
  };
  const auto config = LoadConnectionConfig({.kubeconfig = "config",
                                            .get_variable = [](const char*) { return ""; },
                                            .read_file = read_file});
  RequireOneLine(config.status());
  if (!config.ok()) return;
  Require(IsHeaderValue(config->server) && IsHeaderValue(config->tls_server_name));
  Require(IsHeaderValue(config->credentials.initial.authorization));
  Require(std::ranges::all_of(config->impersonation, IsHeaderValue));
  Require(config->server.starts_with("https://") || config->credentials.initial == Credential{});
}

void FuzzPluginOutput(std::string_view input) {
  const auto result = ParseExecCredential(input, "client.authentication.k8s.io/v1");
  RequireOneLine(result.status());
  Require(!result.ok() || IsHeaderValue(result->credential.authorization));
}

}  // namespace
}  // namespace nlc::kube

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  nlc::kube::FuzzKubeconfig(input);
  nlc::kube::FuzzPluginOutput(input);
  return 0;
}
