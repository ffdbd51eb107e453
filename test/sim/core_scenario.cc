#include "test/sim/core_scenario.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "kube/objects/names.h"

namespace nlc::sim {
namespace {

constexpr const char* kPoweredOff = "PoweredOff";
constexpr const char* kDrainTaint = "example.com/drain";

void ToggleTaint(Object& node, const Taint& taint) {
  if (std::erase_if(node.taints, [&](const Taint& other) { return other.key == taint.key; }) == 0)
    node.taints.push_back(taint);
}

void Unpause(Object& object) {
  object.annotations.erase(std::string(kube::kPauseAnnotation));
  object.annotations.erase(std::string(kube::kPauseUntilAnnotation));
}

}  // namespace

CoreScenario::CoreScenario(Cluster& cluster, Truth& truth, Coverage& coverage)
    : cluster_(cluster),
      truth_(truth),
      coverage_(coverage),
      random_(cluster.world().random()),
      grace_(cluster.flags().controller.grace_period) {}

Duration CoreScenario::Begin() {
  if (random_.Percent(20)) return BeginLongFault();
  const Duration period = grace_ * random_.Between(4, 9);
  zones_ = random_.OneOf({1, 1, 2, 3});
  in_step_ = random_.Percent(8);
  percent_without_lease_ = random_.OneOf({0, 0, 30, 100});
  for (int i = random_.OneOf({1, 2, 3, 3, 4, 6, 7, 10}); i > 0; --i) {
    nodes_.push_back(fmt::format("n{}", nodes_.size() + 1));
    AddNode(nodes_.back());
    for (int j = random_.Between(1, 2); j > 0; --j) {
      pods_.push_back(fmt::format("p{}", pods_.size() + 1));
      cluster_.AddPod(pods_.back(), nodes_.back(), RandomTolerations());
    }
  }
  for (int i = random_.Percent(12) ? random_.Between(3, 8) : 0; i > 0; --i) {
    cluster_.AddLeftoverNode(
        fmt::format("old{}", i),
        {{std::string(kube::kZoneLabel), std::to_string(random_.Between(1, zones_))}});
  }
  if (cluster_.flags().has_policy_file && random_.Percent(85)) SetGoodPolicy();
  StartReplicas();
  if (random_.Percent(5)) {
    Flags flags = cluster_.flags();
    flags.controller.dry_run = true;
    cluster_.StartReplica(std::string(kDryRunReplica), flags);
  }

  std::vector<Incident> incidents = {&CoreScenario::StopKubelet, &CoreScenario::StopKubelet};
  for (const Incident incident :
       {&CoreScenario::StopManyKubelets, &CoreScenario::ReportCondition, &CoreScenario::ReplaceNode,
        &CoreScenario::Relabel, &CoreScenario::ToggleForeignTaint, &CoreScenario::PowerOffNode,
        &CoreScenario::ReplacePod, &CoreScenario::ChangeTolerations, &CoreScenario::Pause,
        &CoreScenario::ReleaseHold, &CoreScenario::ChangePolicy, &CoreScenario::RestartReplica}) {
    if (random_.Percent(40)) incidents.push_back(incident);
  }
  for (const Incident incident :
       {&CoreScenario::OutliveProof, &CoreScenario::BreakWebhook, &CoreScenario::RestartInAHold}) {
    if (random_.Percent(20)) incidents.push_back(incident);
  }
  // Some checks can be strict only without the observer's faults.
  if (random_.Percent(65)) {
    incidents.insert(incidents.end(), 3, &CoreScenario::InjectFault);
    for (int i = random_.Between(1, 4); i > 0; --i) {
      faults_.push_back(
          static_cast<Fault>(random_.Between(0, static_cast<int>(Fault::kBudgetRefuses))));
    }
    for (const Incident incident : {&CoreScenario::StarveReplica, &CoreScenario::Usurp,
                                    &CoreScenario::StepClock, &CoreScenario::CutPower}) {
      if (random_.Percent(20)) incidents.push_back(incident);
    }
  }
  if (random_.Percent(60)) ProvokeRaces();
  for (int i = random_.Between(3, 30); i > 0; --i) {
    const Incident incident = random_.Pick(incidents);
    Later(random_.Between(0s, period), [this, incident] { (this->*incident)(); });
  }
  return period;
}

void CoreScenario::End() {
  over_ = true;
  Say("the incidents end");
  for (size_t i = 0; i < kFaultCount; ++i) {
    const auto fault = static_cast<Fault>(i);
    if (fault == Fault::kStoreRestored) continue;  // it takes its time; see InjectFault
    if (cluster_.faults().LastSeen(fault, fault) == cluster_.world().now()) cluster_.Heal(fault);
  }
  Edit(Kind::kControl, std::string(kHomeName), Unpause);
  for (const std::string& node : nodes_) {
    Edit(Kind::kNode, node, [this](Object& object) {
      // One that has expired is the leader's to remove, if it can tell the time.
      if (IsPaused(&object, cluster_.world().now()) || !truth_.disturbances().clocks_are_right)
        Unpause(object);
    });
  }
  if (cluster_.flags().has_policy_file && !policy_) SetGoodPolicy();
}

void CoreScenario::StopKubelet() {
  const std::string node = random_.Pick(nodes_);
  StopFor(node, random_.Percent(40) ? Graces(0.5, 1.3) : Graces(1, 6));
}

void CoreScenario::StopManyKubelets() {
  const int percent = random_.OneOf({60, 85, 100});
  const Duration time = Graces(1, 6);
  const Duration spread = Graces(0, 0.5);
  for (const std::string& node : nodes_) {
    if (!random_.Percent(percent)) continue;
    Later(random_.Between(0s, spread), [this, node, time] { StopFor(node, time); });
  }
}

void CoreScenario::ReportCondition() {
  Kubelet& kubelet = cluster_.kubelet(random_.Pick(nodes_));
  const std::string_view type = random_.OneOf({kube::kReady, kube::kReady, kube::kDiskPressure});
  kubelet.Report(type, kubelet.conditions().find(type)->second == "True" ? "False" : "True");
}

void CoreScenario::ReplaceNode() {
  if (!StoreWorks()) return;
  const std::string node = random_.Pick(nodes_);
  cluster_.RemoveNode(node);
  Later(random_.Percent(60) ? 0s : Graces(0, 2), [this, node] {
    if (StoreWorks()) AddNode(node);
  });
}

void CoreScenario::Relabel() {
  truth_.disturbances().pools_changed = cluster_.world().now();
  Edit(Kind::kNode, random_.Pick(nodes_), [this](Object& node) {
    node.labels["pool"] = random_.OneOf({"x", "y", "none"});
    if (random_.Percent(50))
      node.labels[std::string(kube::kZoneLabel)] = std::to_string(random_.Between(1, zones_));
    node.unschedulable = random_.Percent(30);
  });
}

void CoreScenario::ToggleForeignTaint() {
  const WallTime now = std::chrono::floor<std::chrono::seconds>(cluster_.world().wall());
  const Taint taint =
      random_.OneOf<Taint>({{kDrainTaint, "", "NoExecute", now},
                            {kDrainTaint, "by-kubectl", "NoExecute"},
                            {"example.com/dedicated", "gpu", "NoSchedule"},
                            {std::string(kube::kOutOfServiceTaint), "nodeshutdown", "NoExecute"}});
  Edit(Kind::kNode, random_.Pick(nodes_), [&](Object& node) {
    if (std::ranges::none_of(node.taints, IsOurFence)) ToggleTaint(node, taint);
  });
}

void CoreScenario::PowerOffNode() {
  const std::string name = random_.Pick(nodes_);
  const bool by_taint = random_.Percent(50);
  const auto toggle_proof = [this, name, by_taint] {
    Edit(Kind::kNode, name, [&](Object& node) {
      if (by_taint) return ToggleTaint(node, {kShutdownTaint, "", "NoSchedule"});
      const bool was_off = node.StatusOf(kPoweredOff) == "True";
      node.SetCondition(kPoweredOff, was_off ? "False" : "True", "", cluster_.world().wall());
    });
  };
  StopFor(name, Graces(2, 6));
  Later(Graces(0, 2), toggle_proof);
  Later(Graces(2, 8), toggle_proof);
}

// The machine is back, but nobody has taken the proof away when its kubelet next falls silent.
void CoreScenario::OutliveProof() {
  const std::string name = random_.Pick(nodes_);
  Edit(Kind::kNode, name,
       [](Object& node) { ToggleTaint(node, {kShutdownTaint, "", "NoSchedule"}); });
  Later(Graces(0.3, 1), [this, name] {
    if (random_.Percent(60)) return StopFor(name, Graces(2, 5));
    // Or it renews its Lease, but is Unknown.
    Kubelet& kubelet = cluster_.kubelet(name);
    kubelet.Report(kube::kReady, "Unknown");
    cluster_.world().In(Graces(1, 3), [&kubelet] { kubelet.Report(kube::kReady, "True"); });
  });
  if (random_.Percent(50)) Later(Graces(1, 2), [this] { RestartAllReplicas(); });
}

void CoreScenario::RestartInAHold() {
  const Duration silence = Graces(2, 6);
  for (const std::string& node : nodes_) {
    if (random_.Percent(95)) StopFor(node, random_.Percent(85) ? silence : 24h);
  }
  Later(random_.Between(0s, silence + grace_), [this] { RestartAllReplicas(); });
}

void CoreScenario::BreakWebhook() {
  Injection webhook{
      .fault = random_.OneOf({Fault::kWebhookHangs, Fault::kWebhookDenies, Fault::kWebhookDelays}),
      .length = Graces(1, 6)};
  webhook.amount = random_.OneOf<Duration>({0s, 10s, 20s});
  webhook.code = random_.OneOf({400, 403, 404, 500});
  const int percent = random_.OneOf({30, 90});
  for (const std::string& name : random_.Percent(50) ? nodes_ : pods_) {
    if (random_.Percent(percent)) webhook.objects.insert(name);
  }
  cluster_.Inject(webhook);
}

void CoreScenario::ReplacePod() {
  for (int i = random_.Between(1, 3); i > 0 && StoreWorks(); --i) {
    const std::string pod = random_.Pick(pods_);
    const std::string node = random_.Pick(nodes_);
    cluster_.AddPod(pod, node, RandomTolerations());
  }
}

void CoreScenario::ChangeTolerations() {
  Edit(Kind::kPod, random_.Pick(pods_),
       [this](Object& pod) { pod.tolerations = RandomTolerations(); });
}

void CoreScenario::Pause() {
  const Kind kind = random_.OneOf({Kind::kControl, Kind::kNode});
  const std::string name = kind == Kind::kNode ? random_.Pick(nodes_) : std::string(kHomeName);
  const Duration length = Graces(0.5, 5);
  const bool expires = random_.Percent(50);
  Edit(kind, name, [&](Object& object) {
    Unpause(object);
    object.annotations.emplace(kube::kPauseAnnotation, "maintenance");
    const WallTime until =
        cluster_.world().wall() + std::chrono::ceil<std::chrono::seconds>(length);
    if (expires) object.annotations.emplace(kube::kPauseUntilAnnotation, FormatTime(until));
  });
  if (random_.Percent(20)) Later(length + Graces(-0.5, 0.5), [this] { RestartAllReplicas(); });
  if (!expires) Later(length, [this, kind, name] { Edit(kind, name, Unpause); });
}

void CoreScenario::ReleaseHold() {
  Edit(Kind::kControl, std::string(kHomeName), [](Object& control) {
    if (control.annotations.contains(kube::kHoldAnnotation))
      control.annotations.emplace(kube::kReleaseHoldAnnotation, "the failure is real");
  });
}

void CoreScenario::ChangePolicy() {
  if (!cluster_.flags().has_policy_file) return;
  if (random_.Percent(70)) return SetGoodPolicy();
  Say("the policy file is spoilt");
  cluster_.SetPolicy(absl::InvalidArgumentError("spoilt"));
}

void CoreScenario::AddNode(const std::string& name) {
  NodeSpec spec{.started = false};
  spec.labels["pool"] = random_.OneOf({"x", "y", "none"});
  spec.labels.emplace(kube::kZoneLabel, std::to_string(random_.Between(1, zones_)));
  if (random_.Percent(10)) spec.labels.emplace(kube::kControlPlaneLabel, "");
  if (random_.Percent(5)) spec.labels.emplace(kube::kExcludeDisruptionLabel, "");
  // In step, they are as a real kubelet's ten seconds are to a grace period of sixteen.
  spec.kubelet.interval = in_step_ ? std::min<Duration>(grace_ * 5 / 8, 10s) : Graces(0.2, 0.25);
  spec.kubelet.has_lease = !random_.Percent(percent_without_lease_);
  spec.kubelet.status_every = random_.OneOf({6, 30});
  spec.kubelet.restores_pods = random_.Percent(80);
  cluster_.AddNode(name, spec);
  const Duration boot = random_.Percent(95) ? Graces(0, 0.2) : Graces(1, 3);
  Later(in_step_ ? 0s : boot, [this, name] { cluster_.kubelet(name).Start(); });
}

void CoreScenario::StopFor(const std::string& node, Duration time) {
  if (!cluster_.kubelet(node).running()) return;
  Say(fmt::format("the kubelet of {} stops", node));
  cluster_.kubelet(node).Stop();
  Later(time, [this, node] {
    Say(fmt::format("the kubelet of {} starts", node));
    random_.Percent(50) ? cluster_.kubelet(node).Start() : cluster_.kubelet(node).Reboot();
  });
}

void CoreScenario::StartReplicas() {
  replicas_ = {"a", "b", "c"};
  replicas_.resize(cluster_.flags().election.enabled ? random_.OneOf({1, 2, 2, 2, 3}) : 1);
  for (const std::string& name : replicas_) StartReplica(name);
}

void CoreScenario::StartReplica(const std::string& name) {
  truth_.disturbances().leader_lost = cluster_.world().now();
  // A spoilt file is mended first, so that all replicas judge by one policy.
  if (policy_) cluster_.SetPolicy(*policy_);
  cluster_.StartReplica(name);
}

void CoreScenario::SetGoodPolicy() {
  constexpr std::array kModeNames = {"delete", "evict", "never"};
  policy_.emplace();
  for (const std::string name : {"x", "y"}) {
    model::Pool& pool = policy_->pools.emplace_back();
    pool.name = name;
    pool.selector.requirements.push_back({.key = "pool", .values = {name}});
    if (random_.Percent(50)) pool.grace_period = Graces(0.8, 2);
    if (random_.Percent(20))
      pool.grace_period = in_step_ || random_.Percent(50) ? Graces(3, 4) : Graces(0.4, 0.5);
    if (random_.Percent(30)) pool.startup_grace_period = Graces(1, 2);
    if (random_.Percent(40)) pool.recovery_delay = Graces(0.2, 2);
    const int mode = random_.OneOf({0, 1, 1, 2});
    pool.eviction = static_cast<model::EvictionMode>(mode);
    if (mode == 1 && random_.Percent(50)) pool.max_eviction_wait = Graces(0.2, 2);
    if (random_.Percent(60)) pool.fencing = {{kShutdownTaint}, {kPoweredOff}};
    Say(fmt::format("pool {}: grace period {}, eviction {}, longest wait {}, fencing {}", name,
                    FormatDuration(pool.grace_period > 0s ? pool.grace_period : grace_),
                    kModeNames.at(mode),
                    pool.max_eviction_wait ? FormatDuration(*pool.max_eviction_wait) : "none",
                    !pool.fencing.taints.empty()));
  }
  if (random_.Percent(30)) {
    Say("an empty pool has a grace period of 1s");
    policy_->pools.push_back({.name = "empty", .grace_period = 1s});
    policy_->pools.back().selector.requirements.push_back({.key = "pool", .values = {"empty"}});
  }
  truth_.disturbances().pools_changed = cluster_.world().now();
  cluster_.SetPolicy(*policy_);
}

std::vector<Toleration> CoreScenario::RandomTolerations() {
  const int64_t seconds = std::chrono::floor<std::chrono::seconds>(Graces(0, 2)).count();
  const std::vector<Toleration> usual = DefaultTolerations(seconds);
  return random_.OneOf<std::vector<Toleration>>(
      {usual,
       usual,
       usual,
       {},
       {Toleration()},
       {{.seconds = seconds}},
       {usual.front(), {.key = usual.back().key}},
       {usual.front(), {.key = kDrainTaint, .op = "Equal", .seconds = seconds}}});
}

void CoreScenario::Later(Duration delay, std::function<void()> happen) {
  cluster_.world().In(delay, [this, planned = std::move(happen)] {
    if (!over_) planned();
  });
}

void CoreScenario::Edit(Kind kind, const std::string& name,
                        const std::function<void(Object&)>& edit) {
  if (StoreWorks()) cluster_.store().Edit(kind, name, {kByOperator}, edit);
}

bool CoreScenario::StoreWorks() const {
  return over_ || cluster_.faults().LastSeen(Fault::kServerDown, Fault::kStoreReadOnly) <
                      cluster_.world().now();
}

Duration CoreScenario::Graces(double low, double high) {
  return random_.Between(FromSeconds(low * ToSeconds(grace_)),
                         FromSeconds(high * ToSeconds(grace_)));
}

}  // namespace nlc::sim
