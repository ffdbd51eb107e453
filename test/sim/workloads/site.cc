#include "test/sim/workloads/site.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>
#include <utility>

#include "kube/objects/names.h"
#include "test/sim/truth.h"

namespace nlc::sim {
namespace {

// What the timeline's line for the Pod does not show.
std::string Describe(const std::string& name, const ServerSpec& spec) {
  constexpr std::array kProbes = {"no", "an exec", "a TCP", "an HTTP"};
  constexpr std::array kSidecars = {"", ", a sidecar with a check", ", a sidecar without a check"};
  constexpr std::array kVolumes = {"", ", a scratch volume", ", a claim", ", an ephemeral claim"};
  return fmt::format("{} has {} check{}{}{}{}{}", name, kProbes.at(static_cast<size_t>(spec.probe)),
                     spec.container.redirects ? " that redirects" : "",
                     kSidecars.at(static_cast<size_t>(spec.sidecar)),
                     kVolumes.at(static_cast<size_t>(spec.volume)),
                     spec.container.busy ? ", many clients" : "",
                     spec.container.isolation != Isolation::kNone ? ", and is isolated" : "");
}

}  // namespace

Cluster::Options Site::RandomOptions(Family family, uint64_t seed) {
  Random random(~seed);
  Cluster::Options options{.seed = seed};
  options.longest_latency = random.OneOf<Duration>({1ms, 5ms, 20ms});
  controller::Settings& settings = options.flags.controller;
  if (family == Family::kCompanion || (family >= Family::kFailover && random.Percent(35)))
    settings.mode = controller::Mode::kCompanion;
  settings.probe_nodes = family == Family::kProbes || random.Percent(50);
  if (family == Family::kFencing) settings.probe_nodes = random.Percent(80);
  options.flags.has_policy_file = family >= Family::kFailover || random.Percent(60);
  if (settings.companion()) settings.grace_period = settings.built_in_grace_period;
  return options;
}

Site::Site(Cluster& cluster, Family family, const NeverWorse& upstream)
    : cluster_(cluster), upstream_(upstream), random_(cluster.world().random()), family_(family) {}

void Site::Build() {
  const controller::Settings& settings = cluster_.flags().controller;
  cluster_.Say(fmt::format("probes {}, companion {}", settings.probe_nodes, settings.companion()));
  if (settings.companion()) {
    cluster_.world().In(random_.Between(0s, 5s), [this, grace = settings.built_in_grace_period] {
      cluster_.StartBuiltIn({.grace_period = grace});
    });
  } else {
    orphans_.emplace(cluster_.world(), cluster_.store(), cluster_.faults(), /*hasty=*/false);
  }
  for (const char* workload : {"web", "api", "db", "pg", ""}) {
    if (random_.Percent(10))
      isolation_at_first_[workload] = random_.OneOf({Isolation::kDrops, Isolation::kRejects});
  }
  if (cluster_.flags().has_policy_file) {
    for (const char* name : {"x", "y"}) AddPool(name);
    cluster_.SetPolicy(policy_);
  }
  const int zones = random_.OneOf({1, 2, 3});
  // Two machines of a pool may be off at once only if it has twenty.
  is_one_large_pool_ = family_ == Family::kFencing && random_.Percent(8);
  for (int i = is_one_large_pool_ ? 21 : random_.OneOf({3, 4, 5, 6, 6, 9}); i > 0; --i)
    AddNode(zones);

  replicas_ = {"a", "b", "c"};
  replicas_.resize(random_.OneOf({1, 2, 2, 2, 3}));
  const bool on_nodes = random_.Percent(50);
  for (const std::string& name : replicas_) {
    Flags& flags = flags_[name] = cluster_.flags();
    if (on_nodes) flags.controller.site = random_.Pick(nodes_);
    cluster_.Say(fmt::format("{} runs on {}", name, on_nodes ? *flags.controller.site : "its own"));
    cluster_.StartReplica(name, flags);
  }
}

void Site::ReplacePods() {
  for (const auto& [name, spec] : pods_) {
    const ObjectRef pod = cluster_.store().Find(Kind::kPod, name);
    if (pod == nullptr || pod->deleted || upstream_.IsDeletedInATwin(name))
      cluster_.AddServer(name, spec);
  }
}

void Site::StartReplicas() {
  for (const auto& [name, flags] : flags_) {
    const Symbol& node = flags.controller.site;
    if (!cluster_.replica(name).running() &&
        (node.empty() || cluster_.machines().machine(*node).runs_programs()))
      cluster_.StartReplica(name, flags);
  }
}

void Site::Isolate(const std::string& workload, Isolation isolation) {
  for (auto& [name, spec] : pods_) {
    if (!workload.empty() && spec.workload != workload) continue;
    spec.container.isolation = isolation;
    cluster_.machines().EditContainer(name, [&](Container& it) { it.isolation = isolation; });
  }
}

void Site::AddPool(const std::string& name) {
  model::Pool& pool = policy_.pools.emplace_back(model::Pool{.name = name});
  pool.selector.requirements.push_back({.key = "pool", .values = {name}});
  if (random_.Percent(family_ == Family::kCompanion ? 70 : 20))
    pool.grace_period = random_.OneOf<Duration>({30s, 90s});
  if (random_.Percent(80)) pool.fencing.taints = {kShutdownTaint};
  if (family_ >= Family::kFailover) AddControls(pool);
  if (family_ == Family::kFencing) AddAgent(pool);
  if (cluster_.flags().controller.probe_nodes) AddProbeTimes(pool);
  cluster_.Say(fmt::format(
      "pool {}: grace period {}, fencing {}, urgent {}, eviction mode {}, after {}, removes stuck "
      "pods {}",
      name, FormatDuration(pool.grace_period), !pool.fencing.taints.empty(), pool.fencing.urgent,
      static_cast<int>(pool.eviction),
      pool.evict_after ? FormatDuration(*pool.evict_after) : "unset", pool.remove_stuck_pods));
}

void Site::AddProbeTimes(model::Pool& pool) {
  auto& [withdraw_after, verdict_after] = pool.probes;
  if (random_.Percent(20)) withdraw_after = random_.OneOf<Duration>({0s, 8s, model::kForever});
  if (random_.Percent(cluster_.flags().controller.companion() ? 50 : 20))
    verdict_after = random_.OneOf<Duration>({12s, 12s, 20s, model::kForever});
  if (pool.eviction != model::EvictionMode::kNever && random_.Percent(60))
    pool.pod_network_down_after = random_.OneOf<Duration>({0s, 20s});
  const auto format = [](std::optional<Duration> time) -> std::string {
    if (!time) return "unset";
    return *time == model::kForever ? "never" : FormatDuration(*time);
  };
  cluster_.Say(fmt::format(
      "pool {}: withdrawal after {}, verdict after {}, eviction after a pod network is down {}",
      pool.name, format(withdraw_after), format(verdict_after),
      format(pool.pod_network_down_after)));
}

void Site::AddControls(model::Pool& pool) {
  using enum model::EvictionMode;
  const bool alone = !cluster_.flags().controller.companion();
  pool.fencing.urgent = !pool.fencing.taints.empty() && random_.Percent(70);
  pool.remove_stuck_pods = random_.Percent(60);
  if (alone) pool.eviction = random_.OneOf({kDelete, kDelete, kEvict, kNever});
  if (pool.eviction != kNever && random_.Percent(60))
    pool.evict_after = random_.OneOf<Duration>({0s, 0s, 20s, alone ? 10min : 1min});
}

void Site::AddAgent(model::Pool& pool) {
  using enum model::AgentAction;
  pool.fencing = {.urgent = random_.Percent(70), .agent = "fence_simulated"};
  pool.fencing.agent_action = random_.OneOf({kCheck, kPowerOff, kPowerOff, kPowerOff});
  cluster_.Say(fmt::format("pool {}: powers off {}", pool.name, pool.fencing.powers_off()));
}

void Site::AddNode(int zones) {
  const std::string name = nodes_.emplace_back(fmt::format("n{}", nodes_.size() + 1));
  NodeSpec spec{.started = false};
  spec.labels["pool"] = random_.OneOf({"x", "y", "none"});
  if (family_ == Family::kFencing) {
    if (is_one_large_pool_ || random_.Percent(50)) spec.labels["pool"] = "x";
    if (nodes_.size() == 4 && random_.Percent(40))
      spec.labels.emplace(kube::kControlPlaneLabel, "");
    cluster_.bmcs().of[name].miswired = random_.Percent(10);
  }
  spec.labels.emplace(kube::kZoneLabel, std::to_string(random_.Between(1, zones)));
  spec.kubelet.restores_pods = random_.Percent(70);
  if (random_.Percent(40)) spec.kubelet.reports_after_boot = 15s;
  cluster_.AddNode(name, spec);
  cluster_.machines().EditMachine(
      name, [this](Machine& machine) { machine.keep_alive_drift = random_.Between(0s, 1s); });
  Kubelet& kubelet = cluster_.kubelet(name);
  if (random_.Percent(20)) kubelet.set_clock_error(random_.OneOf<Duration>({-1h, 1h}));
  // So that the kubelets do not beat in step.
  cluster_.world().In(random_.Between(0s, 10s), [&kubelet] { kubelet.Start(); });
  for (int i = random_.Between(1, 3); i > 0; --i) AddPod(name);
}

void Site::AddPod(const std::string& node) {
  using enum ReadinessProbe;
  ServerSpec spec{.container = {.node = node}};
  // An operator owns those of pg, and promotes another when the primary turns unready.
  std::tie(spec.workload, spec.owner_kind) =
      random_.OneOf<std::pair<const char*, const char*>>({{"web", "ReplicaSet"},
                                                          {"web", "ReplicaSet"},
                                                          {"web", "ReplicaSet"},
                                                          {"web", "ReplicaSet"},
                                                          {"api", "DaemonSet"},
                                                          {"api", "DaemonSet"},
                                                          {"db", "StatefulSet"},
                                                          {"pg", "Cluster"},
                                                          {"", ""}});
  if (family_ == Family::kFencing && random_.Percent(35))
    std::tie(spec.workload, spec.owner_kind) = std::pair("db", "StatefulSet");
  spec.container.busy = random_.Percent(60);
  spec.container.isolation = isolation_at_first_[spec.workload];
  if (random_.Percent(15))
    spec.annotations.emplace(kube::kWithdrawAnnotation, random_.OneOf({"true", "false"}));
  spec.probe = random_.OneOf({kTcp, kTcp, kHttp, kHttp, kExec, kNone});
  spec.container.redirects = spec.probe == kHttp && random_.Percent(50);
  if (random_.Percent(25))
    spec.sidecar = random_.OneOf({Sidecar::kChecked, Sidecar::kChecked, Sidecar::kUnchecked});
  if (random_.Percent(20)) spec.readiness_gates = {"example.com/balancer"};
  if (random_.Percent(30))
    spec.volume = random_.OneOf({Volume::kScratch, Volume::kClaim, Volume::kEphemeralClaim});
  spec.tolerations = random_.OneOf<std::vector<Toleration>>({DefaultTolerations(),
                                                             DefaultTolerations(),
                                                             DefaultTolerations(),
                                                             DefaultTolerations(40),
                                                             DefaultTolerations(5),
                                                             {},
                                                             {Toleration()}});
  if (random_.Percent(50)) {
    const std::string_view key = random_.Pick(kube::kSafeToRunTwiceAnnotations);
    spec.annotations.emplace(key, random_.OneOf({"true", "true", "false"}));
  }
  const std::string name =
      fmt::format("{}{}", spec.workload.empty() ? "bare" : spec.workload, pods_.size() + 1);
  cluster_.Say(Describe(name, spec));
  cluster_.AddServer(name, pods_[name] = spec);
}

}  // namespace nlc::sim
