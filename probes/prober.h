// A replica's probes of all nodes, and what they share: the budget of tries, the witnesses, and
// the test for a proxy that answers in the nodes' place. It runs on the event loop.

#ifndef NLC_PROBES_PROBER_H_
#define NLC_PROBES_PROBER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/scheduler.h"
#include "base/token_bucket.h"
#include "model/probes.h"
#include "probes/network.h"
#include "probes/pod_probe.h"
#include "probes/probe.h"

namespace nlc::probes {

class Prober {
 public:
  struct Options {
    std::string own_node;  // it answers even when this replica is cut off, so it is no witness
    bool allow_loopback = false;
  };
  struct Hooks {
    std::function<void(const kube::Node&, const model::ProbeState&)> on_change;
    std::function<void(const kube::Node&, const model::PodProbeState&)> on_pods_change;
    // Up to so many of a node's pods, those likeliest to answer first.
    std::function<std::vector<model::Endpoint>(const kube::Node&, size_t most)> pods_of;
  };

  Prober(Scheduler& scheduler, Network& network, PodFinder& pods, Options options, Hooks hooks);

  // Begins, changes or ends the probe of a node.
  void Follow(const model::ProbeOrder& order);
  // The node has been heard, so a machine that does not answer is tried again at once.
  void TryAgain(const std::string& node);

  uint64_t tries() const { return tries_; }

  // For its Probes. Book books so many tries, and returns when they may begin.
  Instant Book(int tries, bool urgent) { return Book(tries, urgent ? urgent_ : routine_); }
  std::unique_ptr<Connection> Try(const IpAddress& address, uint16_t port,
                                  std::function<void(Network::Event)> on_event);
  std::vector<std::unique_ptr<Connection>> TryPods(
      const Probe& probe, const std::function<void(Network::Event)>& on_event);
  std::shared_ptr<const Witnesses> AskWitnesses(const Probe& probe);
  void Suspect(const std::string& node);
  void OnChange(const Probe& probe) const;

  // For its PodProbes.
  Instant BookForPods(int tries) { return Book(tries, for_pods_); }
  // Null if the pod's address is forbidden, or if a proxy may answer in its place.
  std::unique_ptr<Connection> TryPod(const kube::Pod& pod,
                                     std::function<void(Network::Event)> on_event);
  void OnChange(const kube::Node& node, const model::PodProbeState& state) const;

 private:
  enum class Path : uint8_t { kUntested, kDirect, kProxied };

  Instant Book(int tries, TokenBucket& budget);
  void Admit(const model::ProbeOrder& order);
  std::vector<const Probe*> ChooseWitnesses(const Probe& suspect);
  void TestPath();
  void OnPathTested(bool opened);

  Scheduler& scheduler_;
  Network& network_;
  PodFinder& pods_;
  const Options options_;
  const Hooks hooks_;
  std::map<std::string, Probe> probes_;
  std::map<std::string, PodProbe> pod_probes_;
  std::map<std::string, model::ProbeOrder> without_room_;

  // Machines in doubt have a budget of their own, so that routine tries cannot delay theirs.
  TokenBucket urgent_{/*per_second=*/2000, /*burst=*/200};
  TokenBucket routine_{/*per_second=*/1000, /*burst=*/200};
  TokenBucket for_pods_{/*per_second=*/1000, /*burst=*/500};
  uint64_t tries_ = 0;

  std::map<std::string, std::weak_ptr<Witnesses>> witnesses_by_zone_;  // of the suspect
  std::string last_witness_;

  Path path_ = Path::kUntested;
  std::string last_path_tested_;
  bool last_path_opened_ = false;
  std::unique_ptr<Connection> path_test_;
  Timer path_timer_;
};

}  // namespace nlc::probes

#endif  // NLC_PROBES_PROBER_H_
