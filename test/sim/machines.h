// The machines behind the Nodes, the containers behind the Pods, and the wires between them and the
// replicas: what is so, whatever the API server says.

#ifndef NLC_TEST_SIM_MACHINES_H_
#define NLC_TEST_SIM_MACHINES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "test/sim/world.h"

namespace nlc::sim {

inline constexpr uint16_t kKubeletPort = 10250;
inline constexpr uint16_t kPodPort = 8080;
inline constexpr uint16_t kSidecarPort = 15021;

// A party to a partition is one of these, a node or a replica.
inline constexpr std::string_view kApiParty = "api";  // for kubelets; replicas have kPartitioned
inline constexpr std::string_view kAnyParty = "*";    // but the API server

// No program runs on a frozen machine. It keeps its memory, so its connections survive.
enum class Freeze : uint8_t {
  kNone,
  kPaused,  // as in a live migration: no packet is answered
  kHung,    // its kernel still accepts connections and answers keep-alives
};

struct Machine {
  bool runs_programs() const { return on && freeze == Freeze::kNone; }

  std::string address;
  bool on = true;
  Freeze freeze = Freeze::kNone;
  bool listens = true;      // its kubelet does, even while frozen
  bool firewalled = false;  // packets for the kubelet's port are dropped
  // Its pods and those of other nodes do not reach each other. A replica counts as a pod.
  bool pod_network_down = false;
  int run = 0;  // a connection that was opened under another number is dead
  Instant containers_start = kLongAgo;
};

// What a NetworkPolicy does with packets from replicas on other nodes.
enum class Isolation : uint8_t { kNone, kDrops, kRejects };

struct Container {
  std::string node;
  std::string address;
  bool healthy = true;
  Isolation isolation = Isolation::kNone;
  // Its clients fill its accept queue as soon as its machine hangs, and the kernel then drops SYNs.
  bool busy = false;
  bool slow = false;  // it serves, but answers no replica's check in time
  // Its readiness page redirects to another. While it is unhealthy its port stays open, and only
  // that other page fails.
  bool redirects = false;
  bool has_sidecar = false;  // which listens on kSidecarPort, however healthy this one is
};

// Where a replica is.
struct Place {
  std::string replica;
  std::string node;
};

class Machines {
 public:
  enum class Reply : uint8_t { kNothing, kRefusal, kAcceptance };

  explicit Machines(const World& world) : world_(world) {}

  // Each gets a new address unless it has one. Packets for an address go to its latest holder.
  void Put(const std::string& node, Machine machine);
  void Put(const std::string& pod, Container container);
  void EditMachine(const std::string& node, const std::function<void(Machine&)>& edit);
  void EditContainer(const std::string& pod, const std::function<void(Container&)>& edit);
  // In one direction.
  void SetDropped(std::string_view from, std::string_view to, bool dropped);
  // A proxy accepts each of the replicas' connections, whatever it is for.
  void SetProxied(bool proxied);
  // Of all packets between replicas and machines.
  void SetLossPercent(int percent);
  void AddListener(std::function<void()> on_change) { listeners_.push_back(std::move(on_change)); }

  const Machine& machine(const std::string& node) const { return machines_.at(node); }
  const Container& container(const std::string& pod) const { return containers_.at(pod); }
  bool proxied() const { return proxied_; }
  int loss_percent() const { return loss_percent_; }
  // As its kubelet sees it.
  bool Serves(const Container& container) const;
  bool ReachesApi(std::string_view node) const;
  bool Carries(const Place& from, std::string_view node) const;
  bool Carries(std::string_view node, const Place& to) const;

  // The node whose machine has this address itself. Empty if there is none.
  std::string NodeAt(const std::string& address) const;
  Reply ReplyTo(const Place& from, const std::string& address, uint16_t port) const;
  // Whether a program, and not only a kernel, would now react on a connection that was accepted.
  bool ProgramReacts(const Place& from, const std::string& address, uint16_t port) const;
  // Whether the last page of an HTTP check is a good one, given that a program reacts.
  bool PageIsGood(const std::string& address, uint16_t port) const;

 private:
  struct Holder {
    std::string node;
    std::string pod;  // empty for the machine itself
  };

  Reply ReplyOfPod(const Place& from, const Container& target, uint16_t port) const;
  bool Drops(std::initializer_list<std::string_view> senders,
             std::initializer_list<std::string_view> receivers) const;
  std::string NewAddress();
  void Changed();

  const World& world_;
  std::map<std::string, Machine> machines_;
  std::map<std::string, Container> containers_;
  std::map<std::string, Holder> holders_;  // by address
  std::set<std::pair<std::string, std::string>> dropped_;
  bool proxied_ = false;
  int loss_percent_ = 0;
  int addresses_ = 0;
  std::vector<std::function<void()>> listeners_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_MACHINES_H_
