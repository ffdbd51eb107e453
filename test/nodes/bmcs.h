// A simulated BMC for each worker, which speaks real IPMI and is wired to that host's power.

#ifndef NLC_TEST_NODES_BMCS_H_
#define NLC_TEST_NODES_BMCS_H_

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "test/harness/files.h"
#include "test/harness/process.h"
#include "test/nodes/cluster.h"

namespace nlc::nodes {

inline constexpr std::string_view kBmcPassword = "open-sesame-4711";

// Nothing happens to a host but in Serve, so call that in every wait.
class Bmcs {
 public:
  // Also stores the Secret with the agents' options, and gives the control hosts their image.
  explicit Bmcs(Cluster& cluster);

  // The chart's values for one urgent pool of all workers, which fence_ipmilan may switch off.
  static harness::Json Values();

  // Cuts the power of each host whose BMC has been told to, and tells each BMC of its host's power.
  void Serve();
  bool HasOrder(const Host& host) const;
  int power_offs() const { return power_offs_; }

  void Silence(const Host& host) { simulators_.at(host.name()).Pause(); }
  void Mend(const Host& host) { simulators_.at(host.name()).Resume(); }

 private:
  void Start(const Host& host);

  Cluster& cluster_;
  harness::TempDir folder_;
  std::map<std::string, harness::Process> simulators_;
  int power_offs_ = 0;
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_BMCS_H_
