#include "test/deploy/prometheus.h"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "test/deploy/release.h"
#include "test/harness/socket.h"
#include "test/harness/wait.h"

namespace nlc::deploy {
namespace {

std::string Configuration(const std::vector<std::string>& targets, const std::string& name_space) {
  return fmt::format(R"(
global: {{scrape_interval: 1s, evaluation_interval: 1s}}
rule_files: ["{}/helm/files/*.yaml"]
scrape_configs:
  - job_name: {}
    static_configs: [{{targets: {}, labels: {{namespace: {}}}}}]
)",
                     std::filesystem::current_path().string(), kName, harness::Json(targets).dump(),
                     name_space);
}

}  // namespace

Prometheus::Prometheus(const std::vector<std::string>& targets, const std::string& name_space)
    : address_(harness::LoopbackAddress(harness::FreePort())),
      client_({.url = "http://" + address_}),
      process_({.arguments = {
                    harness::FindProgram("prometheus"), "--web.listen-address=" + address_,
                    "--storage.tsdb.path=" + dir_.Path("data"),
                    "--config.file=" + dir_.Write("config", Configuration(targets, name_space))}}) {
  harness::WaitFor("Prometheus to scrape every target", [&] {
    process_.RequireRunning();
    return client_.Send({.target = "/-/ready"}).ok() && Query("up == 1").size() == targets.size();
  });
}

harness::Json Prometheus::Query(const std::string& query) const {
  std::string target = "/api/v1/query?query=";
  for (const char c : query) target += fmt::format("%{:02X}", static_cast<unsigned char>(c));
  return client_.Get(target).at("data").at("result");
}

harness::Json Prometheus::Rules() const {
  const harness::Json answer = client_.Get("/api/v1/rules");
  harness::Json rules = harness::Json::array();
  for (const harness::Json& group : answer.at("data").at("groups")) {
    rules.insert(rules.end(), group.at("rules").begin(), group.at("rules").end());
  }
  return rules;
}

}  // namespace nlc::deploy
