// The incidents that strike machines and the wires between them.

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "test/sim/workloads/incidents.h"

namespace nlc::sim {

void Incidents::LosePower(const std::string& node, Duration length) {
  Say(node + " loses power");
  cluster_.PowerOff(node);
  Later(length, [this, node] { Mend(node); });
}

void Incidents::LosePowerWithProof(const std::string& node, Duration length) {
  LosePower(node, length);
  const Duration delay = random_.Between(0s, std::min<Duration>(length, 20s));
  // A proof can outlast the machine's return.
  Later(delay,
        [this, node, lasts = length - delay + random_.Between(0s, 30s)] { Prove(node, lasts); });
}

void Incidents::LoseZone(const std::string& node, Duration length) {
  const auto zone_of = [this](const std::string& name) { return ZoneOf(facts_.NodeNamed(name)); };
  for (const std::string& other : site_.nodes()) {
    if (zone_of(other) == zone_of(node)) LosePower(other, length);
  }
}

// All but this one.
void Incidents::LoseMostMachines(const std::string& node, Duration length) {
  for (const std::string& other : site_.nodes()) {
    if (other != node) LosePower(other, length);
  }
}

void Incidents::Reboot(const std::string& node, Duration /*length*/) {
  LosePower(node, random_.Between(1s, 12s));
}

// Kubelets beat at times of their own, so this begins at any point of a heartbeat's interval.
void Incidents::PauseMachine(const std::string& node, Duration /*length*/) {
  FreezeMachine(node, Freeze::kPaused, random_.Between(1s, random_.Percent(60) ? 10s : 30s));
}

void Incidents::PauseAndDie(const std::string& node, Duration length) {
  const Duration pause = random_.Between(4s, 10s);
  FreezeMachine(node, Freeze::kPaused, pause);
  Later(pause + random_.Between(5s, 45s), [this, node, length] { LosePower(node, length); });
}

// One machine after another pauses or loses its link, as in the maintenance of hosts or switches.
void Incidents::RollBlips(const std::string& /*node*/, Duration /*length*/) {
  const bool pauses = random_.Percent(50);
  Duration delay = 0s;
  for (const std::string& node : site_.nodes()) {
    Later(delay, [this, node, pauses, blip = random_.Between(2s, 9s)] {
      if (pauses) return FreezeMachine(node, Freeze::kPaused, blip);
      Cut(node, std::string(kAnyParty), blip);
      CutFromApi(node, blip);
    });
    delay += random_.Between(2s, 15s);
  }
}

void Incidents::Hang(const std::string& node, Duration length) {
  FreezeMachine(node, Freeze::kHung, length);
}

// Without a drain: the kubelet stops first, then the containers, and the kernel last.
void Incidents::ShutDown(const std::string& node, Duration length) {
  if (!machines_.machine(node).runs_programs()) return;
  Say(node + " shuts down");
  cluster_.CrashKubelet(node);
  const Duration stopping = random_.Between(0s, 3s);
  const Duration lingering = random_.Between(1s, 30s);
  for (const ObjectRef& pod : cluster_.store().PodsOn(node)) {
    const auto set_healthy = [this, name = pod->name](bool healthy) {
      machines_.EditContainer(name, [&](Container& container) { container.healthy = healthy; });
    };
    Later(stopping, [set_healthy] { set_healthy(false); });
    Later(stopping + lingering, [set_healthy] { set_healthy(true); });
  }
  Later(stopping + lingering, [this, node, length] { LosePower(node, length); });
}

// A spot machine is taken, and the cloud deletes its Node. Another machine gets the name later.
void Incidents::Vanish(const std::string& node, Duration length) {
  const Duration delay = random_.Between(0s, random_.Percent(70) ? 15s : 60s);
  LosePower(node, delay + length);
  Later(delay, [this, node, length] { DeleteNode(node, length); });
}

void Incidents::PauseAndVanish(const std::string& node, Duration length) {
  const Duration pause = random_.Between(3s, 10s);
  // The replicas may have lost only their way to it, and for longer.
  random_.Percent(60) ? FreezeMachine(node, Freeze::kPaused, pause)
                      : Cut(node, std::string(kAnyParty), pause + 30s);
  Later(random_.Between(0s, pause), [this, node, length] { DeleteNode(node, length); });
}

// Whether or not its machine runs. A kubelet that restarts makes it again, sometimes at once.
void Incidents::DeleteNode(const std::string& node, Duration length) {
  cluster_.Unregister(node, /*keeps_lease=*/random_.Percent(40));
  Later(random_.Percent(25) ? random_.Between(0s, 3s) : length, [this, node] { Mend(node); });
}

void Incidents::RestartKubelet(const std::string& node, Duration /*length*/) {
  CrashKubelet(node, random_.Between(1ms, 2s));
}

void Incidents::FreezeMachine(const std::string& node, Freeze how, Duration length) {
  if (!machines_.machine(node).runs_programs()) return;
  Say(node + (how == Freeze::kHung ? " hangs" : " is paused"));
  cluster_.FreezeMachine(node, how);
  Later(length, [this, node] {
    Say(node + " thaws");
    cluster_.ThawMachine(node);
    site_.StartReplicas();
  });
}

void Incidents::CrashKubelet(const std::string& node, Duration length) {
  if (machines_.machine(node).freeze != Freeze::kNone) return;
  Say(fmt::format("the kubelet of {} crashes", node));
  cluster_.CrashKubelet(node);
  Later(length, [this, node] { Mend(node); });
}

void Incidents::FreezeKubelet(const std::string& node, Duration length) {
  Say(fmt::format("the kubelet of {} freezes", node));
  cluster_.kubelet(node).Stop();
  Later(length, [this, node] { Mend(node); });
}

void Incidents::Mend(const std::string& node) {
  const Machine& machine = machines_.machine(node);
  // Another machine has its address.
  if (machines_.NodeAt(machine.address) != node) return Later(5s, [this, node] { Mend(node); });
  if (!machine.on) {
    Say(node + " has power again");
    cluster_.PowerOn(node);
    Later(10s, [this] { site_.StartReplicas(); });
  } else if (machine.containers_start > cluster_.world().now() || !machine.runs_programs()) {
    Later(5s, [this, node] { Mend(node); });
  } else if (!cluster_.kubelet(node).running() || facts_.Of(node).deleted.on()) {
    Say(fmt::format("the kubelet of {} starts", node));
    cluster_.StartKubelet(node);
  }
}

void Incidents::BreakPod(const std::string& node, Duration length) {
  const std::vector<ObjectRef> pods = cluster_.store().PodsOn(node);
  if (pods.empty()) return;
  const ObjectRef victim = random_.Pick(pods);
  if (!victim->readiness_gates.empty() && random_.Percent(70)) return CloseGate(*victim, length);
  const auto set_healthy = [this, pod = victim->name](bool healthy) {
    Say(pod + (healthy ? " serves again" : " stops serving"));
    machines_.EditContainer(pod, [&](Container& container) { container.healthy = healthy; });
  };
  set_healthy(false);
  Later(length, [set_healthy] { set_healthy(true); });
}

// As a load balancer's controller does when its own check of the pod fails.
void Incidents::CloseGate(const Object& pod, Duration length) {
  const auto set = [this, name = pod.name, gate = pod.readiness_gates.front()](const char* status) {
    cluster_.store().Edit(Kind::kPod, name, {kByOperator}, [&](Object& edited) {
      edited.SetCondition(gate, status, "", cluster_.world().wall());
    });
  };
  set("False");
  Later(length, [set] { set("True"); });
}

// Pods die while their kubelet cannot say so, before the verdict or after it.
void Incidents::BreakPodUnseen(const std::string& node, Duration length) {
  const Duration silence = length + 70s;
  const auto silence_kubelet = random_.OneOf<Incident>(
      {&Incidents::CrashKubelet, &Incidents::FreezeKubelet, &Incidents::CutFromApi});
  (this->*silence_kubelet)(node, silence);
  for (int i = 0; i < 2; ++i) {
    const Duration delay = random_.Between(1s, 70s);
    Later(delay, [this, node, rest = silence - delay] { BreakPod(node, rest); });
  }
}

// A new node gets the address of a dead one.
void Incidents::ReuseNodesAddress(const std::string& node, Duration length) {
  LosePower(node, length);
  Later(random_.Between(0s, std::min<Duration>(length / 2, 10s)), [this, node, length] {
    const Machine machine = machines_.machine(node);
    if (machine.on || machines_.NodeAt(machine.address) != node) return;
    const std::string heir = "heir-of-" + node;
    cluster_.AddNode(heir, {.labels = facts_.NodeNamed(node).labels, .address = machine.address});
    Later(length, [this, node, heir] {
      cluster_.PowerOff(heir);
      cluster_.RemoveNode(heir);
      machines_.Put(node, machines_.machine(node));
    });
  });
}

// A pod dies unseen by its kubelet, and a pod on another node gets its address.
void Incidents::ReusePodsAddress(const std::string& node, Duration length) {
  const std::vector<ObjectRef> pods = cluster_.store().PodsOn(node);
  const std::string other = random_.Pick(site_.nodes());
  if (pods.empty() || other == node || cluster_.store().Find(Kind::kPod, "heir") != nullptr) return;
  const ObjectRef pod = random_.Pick(pods);
  CrashKubelet(node, length);
  Say(fmt::format("{} dies, and its address goes to a pod on {}", pod->name, other));
  machines_.EditContainer(pod->name, [](Container& container) { container.healthy = false; });
  cluster_.AddServer("heir", {.container = {.node = other, .address = pod->address}});
  Later(length, [this, name = pod->name] {
    cluster_.RemovePod("heir");
    Container container = machines_.container(name);
    container.healthy = true;
    machines_.Put(name, container);
  });
}

void Incidents::CutFromApi(const std::string& node, Duration length) {
  Cut(node, std::string(kApiParty), length);
}

void Incidents::CutFromReplicas(const std::string& node, Duration length) {
  const bool all = random_.Percent(70);
  for (const std::string& replica : site_.replicas()) {
    if (all || random_.Percent(50)) Cut(replica, node, length);
  }
  if (random_.Percent(30)) CutFromApi(node, random_.Between(2s, length));
}

void Incidents::CutAnyTwo(const std::string& node, Duration length) {
  const std::string any(kAnyParty);
  const std::string one = random_.Pick(random_.Percent(60) ? site_.replicas() : site_.nodes());
  Cut(one, random_.Percent(30) ? any : node, length);
}

// In one direction, or in both.
void Incidents::Cut(const std::string& one, const std::string& other, Duration length) {
  const int ways = random_.Between(1, 3);
  const auto set = [this, one, other, ways](bool dropped) {
    Say(fmt::format("packets {} between {} and {}", dropped ? "are dropped" : "pass", one, other));
    if (ways != 1) machines_.SetDropped(one, other, dropped);
    if (ways != 2) machines_.SetDropped(other, one, dropped);
  };
  set(true);
  Later(length, [set] { set(false); });
}

void Incidents::CutEveryKubelet(const std::string& /*node*/, Duration length) {
  cluster_.Inject({Fault::kKubeletsCutOff, length});
  Later(length, [] {});
}

void Incidents::Firewall(const std::string& node, Duration length) {
  const auto set = [this, node](bool on) {
    Say(fmt::format("the port of {} is {}", node, on ? "firewalled" : "open"));
    machines_.EditMachine(node, [&](Machine& machine) { machine.firewalled = on; });
  };
  set(true);
  Later(length, [set] { set(false); });
}

void Incidents::LosePackets(const std::string& /*node*/, Duration length) {
  const auto set = [this](int percent) {
    Say(fmt::format("{}% of the packets are lost", percent));
    machines_.SetLossPercent(percent);
  };
  set(5);
  Later(length, [set] { set(0); });
}

void Incidents::Proxy(const std::string& /*node*/, Duration length) {
  const auto set = [this](bool on) {
    Say(on ? "a proxy answers for every address" : "the proxy is gone");
    machines_.SetProxied(on);
  };
  set(true);
  Later(length, [set] { set(false); });
}

}  // namespace nlc::sim
