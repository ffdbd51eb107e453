#include "test/nodes/bmcs.h"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "test/harness/error.h"
#include "test/nodes/images.h"

namespace nlc::nodes {
namespace {

constexpr std::string_view kSecret = "bmcs";

// ipmi_sim runs it as "SCRIPT HOST get power" and "SCRIPT HOST set power 0".
constexpr std::string_view kChassis = R"sh(#!/bin/sh
case "$2 $3 $4" in
  'get power '*) echo "power:$(cat "$1.power")" ;;
  'set power 0') touch "$1.order" ;;
  *) touch "$1.forbidden" ;;
esac
)sh";

constexpr std::string_view kDevices = R"(mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_enable 0x20
)";

int PortOf(const Host& host) {
  return 9000 + std::stoi(host.name().substr(host.name().find('-') + 1));
}

}  // namespace

Bmcs::Bmcs(Cluster& cluster) : cluster_(cluster) {
  const std::filesystem::path image =
      std::filesystem::path(harness::BuiltProgram("nlctl")).parent_path().parent_path() /
      "image-fence-agents.tar";
  if (!std::filesystem::exists(image)) harness::Fail("run scripts/image --fence-agents first");
  std::filesystem::permissions(folder_.Write("chassis", kChassis),
                               std::filesystem::perms::owner_all);

  // As an editor on Windows saves it.
  harness::Json options = {
      {"_defaults",
       fmt::format("\xEF\xBB\xBFusername=fencer\r\npassword={}\r\nlanplus=1\r\ncipher=3",
                   kBmcPassword)}};
  for (const Host& host : cluster_.hosts()) {
    if (host.name().starts_with("worker")) {
      Start(host);
      options[host.name()] = fmt::format("ip={}\nipport={}\n", kControlPlaneAddress, PortOf(host));
    } else {
      host.ImportImage({std::string(kProductRepository), image});
    }
  }
  Serve();
  cluster_.admin().Create(
      fmt::format("/api/v1/namespaces/{}/secrets", cluster_.release().name_space()),
      {{"metadata", {{"name", kSecret}}}, {"stringData", options}});
}

harness::Json Bmcs::Values() {
  harness::Json values = harness::Json::parse(R"({
    "controlPlaneOnly": true,
    "tolerations": [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}],
    "replicas": 2,
    "policy": {"pools": [{"name": "metal", "selector": "!node-role.kubernetes.io/control-plane",
      "fencing": {"urgent": true, "agent": {"name": "fence_ipmilan", "action": "PowerOff"}}}]}
  })");
  values["fencing"]["secretName"] = kSecret;
  return values;
}

void Bmcs::Start(const Host& host) {
  const std::string stem = folder_.Path(host.name());
  const std::string settings = fmt::format(R"(name "{}"
set_working_mc 0x20
startlan 1
  addr {} {}
  priv_limit admin
  allowed_auths_admin md5
  guid a123456789abcdefa123456789abcdef
endlan
chassis_control "{} {}"
user 2 true "fencer" "{}" admin 10 md5
)",
                                           host.name(), kControlPlaneAddress, PortOf(host),
                                           folder_.Path("chassis"), stem, kBmcPassword);
  simulators_.try_emplace(
      host.name(), harness::Command{.arguments = {harness::FindProgram("ipmi_sim"), "-n", "-p",
                                                  "-s", folder_.path(), "-c",
                                                  folder_.Write(host.name() + ".conf", settings),
                                                  "-f", folder_.Write("devices", kDevices)}});
}

void Bmcs::Serve() {
  for (auto& [name, simulator] : simulators_) {
    simulator.RequireRunning();
    if (std::filesystem::exists(folder_.Path(name + ".forbidden")))
      harness::Fail("the BMC of {} was told to switch on or to reset", name);
    Host& host = cluster_.host(name);
    if (std::filesystem::remove(folder_.Path(name + ".order"))) {
      host.PowerOff();
      ++power_offs_;
    }
    folder_.Write(name + ".power", host.powered() ? "1" : "0");
  }
}

bool Bmcs::HasOrder(const Host& host) const {
  return std::filesystem::exists(folder_.Path(host.name() + ".order"));
}

}  // namespace nlc::nodes
