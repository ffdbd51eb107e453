#include "test/sim/cluster.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "kube/objects/names.h"

namespace nlc::sim {
namespace {

Object ReadyPod(const std::string& name, const std::string& node,
                std::vector<Toleration> tolerations, WallTime now) {
  Object pod{.kind = Kind::kPod, .name = name, .node = node, .tolerations = std::move(tolerations)};
  for (const std::string_view type : {kube::kReady, kube::kContainersReady})
    pod.SetCondition(type, "True", "", now);
  return pod;
}

Object NewNode(const std::string& name, Strings labels, const Machine& machine) {
  return {.kind = Kind::kNode,
          .name = name,
          .labels = std::move(labels),
          .address = machine.address,
          .taints = {{.key = std::string(kube::kNotReadyTaint), .effect = "NoSchedule"}}};
}

}  // namespace

std::vector<Toleration> DefaultTolerations(int64_t seconds) {
  std::vector<Toleration> tolerations;
  for (const std::string_view key : {kube::kNotReadyTaint, kube::kUnreachableTaint})
    tolerations.push_back({.key = std::string(key), .effect = "NoExecute", .seconds = seconds});
  return tolerations;
}

Cluster::Cluster(const Options& options)
    : flags_(options.flags),
      world_(options.seed, options.keeps_timeline),
      server_(world_, store_, faults_, options.page_size),
      network_(world_, store_, server_, faults_, options.longest_latency) {
  store_.AddListener([this](const Change& change, const Author& author) {
    const Object& pod = change.subject();
    if (author.request != nullptr && IsWithdrawn(pod)) kubelet(pod.node).OnWithdrawal(pod.name);
  });
}

void Cluster::AddNode(const std::string& name, const NodeSpec& spec) {
  RemoveNode(name);
  machines_.Put(name, Machine{.address = spec.address});
  store_.Put(NewNode(name, spec.labels, machines_.machine(name)), {kByOperator});
  all_kubelets_.push_back(
      std::make_unique<Kubelet>(world_, stores_, faults_, machines_, name, spec.kubelet));
  kubelets_[name] = all_kubelets_.back().get();
  if (spec.started) kubelet(name).Start();
}

void Cluster::AddLeftoverNode(const std::string& name, Strings labels) {
  AddNode(name, {.labels = std::move(labels), .started = false});
  Edit(Kind::kNode, name, [this](Object& node) {
    node.SetCondition(kube::kReady, "Unknown", kube::kNodeStatusUnknown, world_.wall() - 24h);
  });
}

void Cluster::RemoveNode(const std::string& name) {
  if (kubelets_.contains(name)) kubelet(name).Stop();
  unregistered_.erase(name);
  store_.Remove(Kind::kNode, name, {kByOperator});
  store_.Remove(Kind::kLease, name, {kByOperator});
}

void Cluster::Unregister(const std::string& node, bool keeps_lease) {
  const ObjectRef stored = store_.Find(Kind::kNode, node);
  if (stored == nullptr) return;
  unregistered_[node] = stored->labels;
  store_.Remove(Kind::kNode, node, {kByOperator});
  if (!keeps_lease) store_.Remove(Kind::kLease, node, {kByOperator});
}

// As the operator, whose writes the twins share.
void Cluster::Register(const std::string& node) {
  auto labels = unregistered_.extract(node);
  if (labels.empty()) return;
  Object object = NewNode(node, std::move(labels.mapped()), machines_.machine(node));
  object.SetCondition(kube::kReady, "True", "", world_.wall());
  store_.Put(std::move(object), {kByOperator});
}

void Cluster::PowerOff(const std::string& node) {
  kubelet(node).Stop();
  const bool was_frozen = machines_.machine(node).freeze != Freeze::kNone;
  machines_.EditMachine(node, [](Machine& machine) {
    machine.on = machine.listens = false;
    machine.freeze = Freeze::kNone;
    ++machine.run;
  });
  for (const auto& [name, process] : replicas_) {
    if (process->place().node == node) KillReplica(name);
  }
  if (was_frozen) ThawReplicasOn(node);
}

void Cluster::PowerOn(const std::string& node) {
  if (machines_.machine(node).on) return;
  machines_.EditMachine(node, [&](Machine& machine) {
    machine.on = true;
    machine.containers_start = world_.now() + 10s + kubelet(node).reports_after_boot();
  });
  world_.In(3s, [this, node, run = machines_.machine(node).run] {
    if (machines_.machine(node).run != run) return;
    machines_.EditMachine(node, [](Machine& machine) { machine.listens = true; });
    Register(node);
    kubelet(node).Reboot();
  });
}

void Cluster::FreezeMachine(const std::string& node, Freeze how) {
  if (!machines_.machine(node).runs_programs()) return;
  machines_.EditMachine(node, [how](Machine& machine) { machine.freeze = how; });
  for (const auto& [name, process] : replicas_) {
    if (process->place().node == node) Inject({.fault = Fault::kProcessPaused, .replica = name});
  }
}

void Cluster::ThawMachine(const std::string& node) {
  if (machines_.machine(node).freeze == Freeze::kNone) return;
  machines_.EditMachine(node, [](Machine& machine) { machine.freeze = Freeze::kNone; });
  kubelet(node).OnThaw();
  ThawReplicasOn(node);
}

void Cluster::ThawReplicasOn(const std::string& node) {
  for (const auto& [name, process] : replicas_) {
    if (process->place().node != node) continue;
    faults_.End(Fault::kProcessPaused, name);
    OnFaultEnded(Fault::kProcessPaused);
  }
}

void Cluster::CrashKubelet(const std::string& node) {
  kubelet(node).Stop();
  machines_.EditMachine(
      node, [](Machine& machine) { machine.run += std::exchange(machine.listens, false) ? 1 : 0; });
}

void Cluster::StartKubelet(const std::string& node) {
  machines_.EditMachine(node, [](Machine& machine) { machine.listens = true; });
  Register(node);
  kubelet(node).Start();
}

void Cluster::AddServer(const std::string& name, const ServerSpec& spec) {
  RemovePod(name);
  Container container = spec.container;
  container.has_sidecar = spec.sidecar != Sidecar::kNone;
  machines_.Put(name, std::move(container));
  Object pod = ReadyPod(name, spec.container.node, spec.tolerations, world_.wall());
  pod.annotations = spec.annotations;
  pod.address = machines_.container(name).address;
  pod.workload = spec.workload;
  pod.owner_kind = spec.owner_kind;
  pod.probe = spec.probe;
  pod.sidecar = spec.sidecar;
  pod.volume = spec.volume;
  pod.readiness_gates = spec.readiness_gates;
  for (const std::string& gate : spec.readiness_gates)
    pod.SetCondition(gate, "True", "", world_.wall());
  store_.Put(std::move(pod), {kByOperator});
}

void Cluster::AddPod(const std::string& name, const std::string& node,
                     std::vector<Toleration> tolerations) {
  RemovePod(name);
  store_.Put(ReadyPod(name, node, std::move(tolerations), world_.wall()), {kByOperator});
}

void Cluster::Edit(Kind kind, const std::string& name, const std::function<void(Object&)>& edit) {
  if (store_.Find(kind, name) == nullptr)
    throw std::out_of_range(fmt::format("there is no {} {}", Name(kind), name));
  store_.Edit(kind, name, {kByOperator}, edit);
}

void Cluster::AnnotateControl(std::string_view key, std::optional<std::string> value) {
  const ObjectRef stored = store_.Find(Kind::kControl, kHomeName);
  Object control = stored != nullptr ? *stored : Object{Kind::kControl, std::string(kHomeName)};
  control.annotations.erase(std::string(key));
  if (value) control.annotations.emplace(key, *std::move(value));
  store_.Put(std::move(control), {kByOperator});
}

void Cluster::Forge(const std::string& replica, std::string_view finding, const std::string& node) {
  int64_t heartbeat = 0;
  for (const Kind kind : {Kind::kNode, Kind::kLease}) {
    if (const ObjectRef object = store_.Find(kind, node))
      heartbeat += object->heartbeat().value_or(WallTime()).time_since_epoch().count();
  }
  const ObjectRef stored = store_.Find(Kind::kFindings, kFindingsName);
  Object findings =
      stored != nullptr ? *stored : Object{Kind::kFindings, std::string(kFindingsName)};
  findings.annotations[std::string(kube::kFindingsAnnotation) + replica] =
      fmt::format("{0}\n{0}\n{1} {2} {3}\n", replica, finding, node, heartbeat);
  store_.Put(std::move(findings), {kByOperator});
}

void Cluster::SetPolicy(const absl::StatusOr<model::Policy>& policy) {
  policy_ = policy;
  for (const auto& process : processes_) process->SetPolicy(policy);
}

void Cluster::StartBuiltIn(const BuiltIn::Options& options) {
  if (built_in_) throw std::logic_error("the built-in controller runs already");
  built_in_.emplace(world_, store_, faults_, options);
}

Store& Cluster::AddTwin(std::string name, const BuiltIn::Options& options) {
  twins_.push_back(std::make_unique<Twin>(world_, store_, faults_, std::move(name), options));
  return *stores_.emplace_back(&twins_.back()->store());
}

Process& Cluster::StartReplica(const std::string& name, Flags flags) {
  if (replicas_.contains(name)) KillReplica(name);
  const auto earlier = std::ranges::count(processes_, name, &Process::name);
  const std::string identity = earlier == 0 ? name : fmt::format("{}.{}", name, earlier + 1);
  Say("start " + identity);
  flags.has_policy_file |= policy_.has_value();
  Process& process = *processes_.emplace_back(std::make_unique<Process>(
      world_, network_, machines_, bmcs_, faults_, name, identity, flags, clock_errors_[name]));
  replicas_[name] = &process;
  if (policy_) process.SetPolicy(*policy_);
  return process;
}

void Cluster::KillReplica(const std::string& name) {
  if (replica(name).running()) Say("kill " + replica(name).identity());
  replica(name).Kill();
}

void Cluster::StopReplica(const std::string& name) {
  if (replica(name).running()) Say("stop " + replica(name).identity());
  replica(name).Stop();
}

void Cluster::StepClock(const std::string& replica, Duration error) {
  Say(fmt::format("the clock of {} is off by {}", replica, FormatDuration(error)));
  clock_errors_[replica] = error;
  if (replicas_.contains(replica)) replicas_[replica]->set_clock_error(error);
}

void Cluster::Inject(const Injection& injection) {
  const Fault fault = injection.fault;
  const bool has_amount = fault == Fault::kStoreRestored || fault == Fault::kServerSlow ||
                          fault == Fault::kWatchesLag || fault == Fault::kLongLink ||
                          fault == Fault::kWebhookHangs || fault == Fault::kWebhookDelays;
  Say(fmt::format("{}{} begins{} {}", Name(fault),
                  has_amount ? " by " + FormatDuration(injection.amount) : "",
                  injection.replica.empty() ? "" : " for " + injection.replica,
                  fmt::join(injection.objects, " ")));
  faults_.Begin(injection);
  network_.OnFaultsChanged();
  if (fault == Fault::kHalfOpen) network_.BreakOpenConnections(injection.replica);
  if (fault == Fault::kStoreRestored) {
    for (Store* store : stores_) store->RestoreTo(world_.now() - injection.amount);
  }
  if (fault == Fault::kStoreRestored || fault == Fault::kServerDown) server_.Compact();
  if (fault == Fault::kWatchesLag) KeepLagging();
  world_.In(injection.length, [this, fault] { OnFaultEnded(fault); });
}

void Cluster::Heal(Fault fault) {
  faults_.End(fault);
  OnFaultEnded(fault);
}

void Cluster::OnFaultEnded(Fault fault) {
  Say(fmt::format("{} ends", Name(fault)));
  network_.OnFaultsChanged();
  for (const auto& process : processes_) process->Run();
}

// A lagging watch has news to deliver even while nothing is stored.
void Cluster::KeepLagging() {
  network_.OnFaultsChanged();
  if (faults_.LastSeen(Fault::kWatchesLag, Fault::kWatchesLag) == world_.now())
    world_.In(1s, [this] { KeepLagging(); });
}

std::string Cluster::Timeline(bool verbose) const {
  std::string text;
  for (const Line& line : world_.timeline()) {
    const bool routine = line.kind == Line::Kind::kHeartbeat || line.kind == Line::Kind::kDebugLog;
    if (verbose || !routine) text += Format(line) + "\n";
  }
  return text;
}

}  // namespace nlc::sim
