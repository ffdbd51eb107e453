#include "test/nodes/network.h"

#include <fmt/format.h>

#include <utility>

#include "test/deploy/release.h"
#include "test/harness/process.h"
#include "test/nodes/sandbox.h"

namespace nlc::nodes {
namespace {

harness::Command IpBatch(const std::string& commands) {
  RequireSandbox();
  return {.arguments = {harness::FindProgram("ip"), "-batch", "-"}, .input = commands};
}

}  // namespace

std::string HostAddress(int number) { return fmt::format("198.51.100.{}", 100 + number); }

std::string PodRange(int number) { return fmt::format("10.244.{}.0/24", number); }

Link::Link(std::string name, const std::string& commands) : name_(std::move(name)) {
  deploy::Succeed(IpBatch(commands));
}

Link::~Link() { harness::RunCommand(IpBatch(fmt::format("link delete {}\n", name_))); }

// Every hardware address is fixed. Otherwise the switch's would change as hosts come and go, and a
// host that is back would go unheard until its neighbours' caches expired.
Network::Network(int hosts)
    : hosts_(hosts),
      switch_("switch", fmt::format("link set lo up\n"
                                    "link add switch address 02:00:00:00:01:00 up type bridge\n"
                                    "address add {}/24 dev switch\n{}",
                                    kControlPlaneAddress, RoutesToPods(/*except=*/-1))) {}

Link Network::Plug(int number, pid_t init) const {
  const std::string name = fmt::format("cable{}", number);
  return {name, fmt::format("link add {} master switch up type veth "
                            "peer name eth0 address 02:00:00:00:00:{:02x} netns {}\n",
                            name, number, init)};
}

std::string Network::HostCommands(int number) const {
  // A connection to a Service needs a route before kube-proxy's rules can redirect it.
  return fmt::format(
      "link set lo up\n"
      "link set eth0 up\n"
      "address add {}/24 dev eth0\n"
      "route add {} dev eth0\n{}",
      HostAddress(number), kServiceRange, RoutesToPods(/*except=*/number));
}

std::string Network::RoutesToPods(int except) const {
  std::string routes;
  for (int number = 0; number < hosts_; ++number) {
    if (number == except) continue;
    routes += fmt::format("route add {} via {}\n", PodRange(number), HostAddress(number));
  }
  return routes;
}

}  // namespace nlc::nodes
