// The private network: one switch, with the control plane and every host on it, and no gateway.

#ifndef NLC_TEST_NODES_NETWORK_H_
#define NLC_TEST_NODES_NETWORK_H_

#include <sys/types.h>

#include <string>
#include <string_view>

namespace nlc::nodes {

// The test itself has this address too.
inline constexpr std::string_view kControlPlaneAddress = "198.51.100.1";
inline constexpr std::string_view kRegistryAddress = "198.51.100.1:5000";  // if a test runs one
// The range that harness::ControlPlane gives Services, and the `kubernetes` Service in it.
inline constexpr std::string_view kServiceRange = "192.0.2.0/24";
inline constexpr std::string_view kKubernetesService = "192.0.2.1";

std::string HostAddress(int number);
std::string PodRange(int number);

// A network device of the sandbox, which is deleted with this object.
class Link {
 public:
  // `commands` create it, and are in the syntax of `ip -batch`.
  Link(std::string name, const std::string& commands);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

 private:
  std::string name_;
};

// A sandbox has room for one at a time.
class Network {
 public:
  explicit Network(int hosts);

  // The cable between the switch and the eth0 of the host whose process 1 is `init`.
  Link Plug(int number, pid_t init) const;
  // What that host must then give `ip -batch`.
  std::string HostCommands(int number) const;

 private:
  std::string RoutesToPods(int except) const;

  int hosts_;
  Link switch_;
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_NETWORK_H_
