#include "test/sim/workloads/circumstances.h"

#include <algorithm>
#include <utility>

#include "kube/objects/names.h"

namespace nlc::sim {

void Stretch::Set(bool on, Instant now) {
  if (on == this->on()) return;
  if (on) {
    previous_end_ = until_;
    previous_start_ = std::exchange(began_, now);
  }
  until_ = on ? kNever : now;
}

Circumstances::Circumstances(Cluster& cluster, Truth& truth, const model::Policy& policy)
    : cluster_(cluster),
      truth_(truth),
      policy_(policy),
      grace_(cluster.flags().controller.grace_period) {
  cluster.machines().AddListener([this] { changed_ = true; });
  cluster.store().AddListener([this](const Change& change, const Author&) { OnStored(change); });
}

void Circumstances::OnStored(const Change& change) {
  const Object& object = change.subject();
  changed_ |= object.kind != Kind::kLease && object.kind != Kind::kElection;
  if (object.kind == Kind::kNode) {
    if (change.after != nullptr) last_versions_[object.name] = change.after;
    NodeFacts& facts = nodes_[object.name];
    facts.deleted.Set(change.after == nullptr, now());
    facts.proven.Set(object.HasTaint(kShutdownTaint, kube::kNoSchedule) || HasOwnProof(object),
                     now());
    facts.proof_is_ours |= HasOwnProof(object);
  } else if (object.kind == Kind::kPod && change.after == nullptr) {
    for (auto& [replica, path] : pods_[object.uid].paths) path.reacts.Set(false, now());
  }
}

void Circumstances::Sample() {
  for (const auto& process : cluster_.processes())
    changed_ |= places_.try_emplace(process->name(), process->place()).second;
  overall_.api_trouble.Set(now() <= After(truth_.LastTrouble(), 2 * grace_), now());
  overall_.leaderless.Set(leader() == nullptr, now());
  overall_.proxied.Set(cluster_.machines().proxied(), now());
  overall_.lossy.Set(cluster_.machines().loss_percent() > 0, now());
  if (overall_.leaderless.on()) truth_.disturbances().leader_lost = now();
  // Most samples follow no change, and these facts cost most of a sample's time.
  const bool changed = std::exchange(changed_, false) || now() <= all_started_ + kSampleInterval;
  if (changed) SampleAddressesAndPods();
  for (const auto& [name, node] : last_versions_) {
    if (changed) {
      SamplePaths(*node);
      SampleOrders(*node);
    }
    SampleNode(*node);
  }
  SampleHold();
}

void Circumstances::OnLie(const std::string& liar, const std::string& node, bool lost) {
  nodes_[node].lied_about = now();
  if (lost) nodes_[node].liars[liar] = now();
}

void Circumstances::SampleAddressesAndPods() {
  holders_.clear();
  for (const Kind kind : {Kind::kNode, Kind::kPod}) {
    for (const auto& [name, object] : cluster_.store().All(kind)) ++holders_[object->address];
  }
  for (const auto& [name, pod] : cluster_.store().All(Kind::kPod)) SamplePod(*pod);
}

void Circumstances::SamplePod(const Object& pod) {
  const Machines& machines = cluster_.machines();
  const Container& container = machines.container(pod.name);
  PodFacts& facts = pods_[pod.uid];
  facts.node = pod.node;
  facts.workload = pod.workload;
  facts.hidden.Set(container.isolation != Isolation::kNone || container.slow, now());
  facts.serving.Set(machines.Serves(container) && pod.GatesAreTrue(), now());
  facts.shares_address.Set(holders_[pod.address] > 1, now());
  if (!cluster_.flags().controller.probe_nodes) return;
  for (const auto& [replica, from] : places_) {
    const bool first_reacts = machines.ProgramReacts(from, pod.address, kPodPort);
    const bool reacts = first_reacts || (container.has_sidecar &&
                                         machines.ProgramReacts(from, pod.address, kSidecarPort));
    bool passes = pod.probe < ReadinessProbe::kTcp ? reacts : first_reacts;
    if (passes && pod.probe == ReadinessProbe::kHttp)
      passes = machines.PageIsGood(pod.address, kPodPort);
    PodPath& path = facts.paths[replica];
    path.reacts.Set(reacts, now());
    path.passes.Set(passes, now());
  }
}

void Circumstances::SampleNode(const Object& node) {
  const Machines& machines = cluster_.machines();
  const Kubelet& kubelet = cluster_.kubelet(node.name);
  const Instant heard = truth_.LastHeard(node, now());
  NodeFacts& facts = nodes_[node.name];
  const Machine& machine = machines.machine(node.name);
  const bool gone = !machine.on || machine.freeze == Freeze::kPaused;
  // A replica tries a lost machine only every few seconds, and once a minute if it never answered.
  const Duration return_seen_within =
      facts.gone.until() > After(facts.gone.began(), 1min) ? 10s : 3s;
  const bool may_be_unnoticed =
      facts.gone.on() ? !gone && cluster_.processes().back()->started() > facts.gone.began() - 1s
                      : gone && facts.gone.until() > now() - return_seen_within;
  facts.off.Set(!machine.on, now());
  facts.gone.Set(gone, now());
  facts.listening.Set(machine.listens, now());
  facts.mute.Set(!kubelet.running() || !machine.runs_programs() ||
                     !machines.ReachesApi(node.name) || !cluster_.faults().KubeletsCanWrite() ||
                     now() - heard > kubelet.interval(),
                 now());
  facts.past_grace.Set(facts.mute.on() && now() + kSampleInterval >= heard + ShortestGraceOf(node),
                       now());
  const bool lied_about = facts.lied_about >= heard;
  bool seems_lost = lied_about;
  bool obscure = facts.shares_address.on() || lied_about || may_be_unnoticed;
  // A machine that is heard and is gone again at once looks like a path that is at fault.
  obscure |= gone && (heard > facts.gone.began() || HasDeadReplicasWord(node.name));
  // A probe that was wrong counts again only when the machine has answered for a grace period.
  obscure |= gone && facts.obscure.AtAnyTimeSince(now() - PoolOf(node).grace_period - 2s);
  for (const auto& [replica, path] : facts.paths) {
    // A machine that was lost stays so until its node is heard.
    seems_lost |= path.is_dark.AtAnyTimeSince(heard);
    obscure |= path.port_is_silent.on() && !gone;
  }
  if (seems_lost && cluster_.flags().controller.probe_nodes)
    truth_.disturbances().seemed_lost[node.name] = now();
  facts.suspect.Set(seems_lost || facts.mute.on(), now());
  facts.obscure.Set(obscure, now());
}

void Circumstances::SamplePaths(const Object& node) {
  const Machines& machines = cluster_.machines();
  NodeFacts& facts = nodes_[node.name];
  facts.shares_address.Set(holders_[node.address] > 1, now());
  facts.pod_network_down.Set(machines.machine(node.name).pod_network_down, now());
  all_started_ = std::max(all_started_, machines.machine(node.name).containers_start);
  for (const auto& [replica, from] : places_) {
    Path& path = facts.paths[replica];
    const bool silent =
        machines.ReplyTo(from, node.address, kKubeletPort) == Machines::Reply::kNothing;
    const bool dark = silent && !APodAnswers(from, node.name);
    if (dark && !path.is_dark.AtAnyTimeSince(now() - 2s)) path.dark_since = now();
    path.port_is_silent.Set(silent, now());
    path.is_dark.Set(dark, now());
  }
}

// The built-in controller goes by its own, unless we hold it back.
Duration Circumstances::ShortestGraceOf(const Object& node) const {
  const Duration grace = PoolOf(node).grace_period;
  return cluster_.flags().controller.companion() ? std::min(grace, grace_) : grace;
}

void Circumstances::SampleOrders(const Object& node) {
  NodeFacts& facts = nodes_[node.name];
  const ObjectRef control = cluster_.store().Find(Kind::kControl, kHomeName);
  const auto is_set = [&](std::string_view key) {
    return node.annotations.contains(key) ||
           (control != nullptr && control->annotations.contains(key));
  };
  facts.paused.Set(is_set(kube::kPauseAnnotation), now());
  facts.evictions_paused.Set(facts.paused.on() || is_set(kube::kPauseEvictionsAnnotation), now());
}

// Whether a replica that no longer runs has left its finding that the machine answers.
bool Circumstances::HasDeadReplicasWord(const std::string& node) const {
  const ObjectRef findings = cluster_.store().Find(Kind::kFindings, kFindingsName);
  if (findings == nullptr) return false;
  return std::ranges::any_of(cluster_.processes(), [&](const auto& process) {
    return !process->running() &&
           std::ranges::any_of(findings->annotations, [&](const auto& entry) {
             return entry.second.starts_with(process->identity() + "\n") &&
                    entry.second.find("\nanswers " + node + " ") != std::string::npos;
           });
  });
}

bool Circumstances::APodAnswers(const Place& from, const std::string& node) const {
  return std::ranges::any_of(cluster_.store().PodsOn(node), [&](const ObjectRef& pod) {
    return holders_.at(pod->address) == 1 && !pod->deleted &&
           cluster_.machines().ReplyTo(from, pod->address, kPodPort) != Machines::Reply::kNothing;
  });
}

void Circumstances::SampleHold() {
  std::map<std::string, std::pair<int, int>> zones;  // suspects, and all
  for (const auto& [name, node] : cluster_.store().All(Kind::kNode)) {
    if (node->labels.contains(kube::kControlPlaneLabel)) continue;
    zones[ZoneOf(*node)].first += Of(name).suspect.on() ? 1 : 0;
    ++zones[ZoneOf(*node)].second;
  }
  const auto has_share = [](const auto& zone) {
    return zone.second.first * 5 >= zone.second.second * 4;
  };
  overall_.mass_silence.Set(std::ranges::all_of(zones, has_share), now());

  // A hold outlasts its cause by a grace period, and so does one that a new leader finds.
  const ObjectRef control = cluster_.store().Find(Kind::kControl, kHomeName);
  const bool shown = control != nullptr && control->annotations.contains(kube::kHoldAnnotation);
  const Instant cause_ended =
      std::max(overall_.mass_silence.until(),
               shown ? std::max(LedSince(), overall_.api_trouble.until()) : kLongAgo);
  overall_.held.Set(now() < After(cause_ended, grace_ + 5s), now());
}

// A pool with a longer grace period than the flag's gets nothing early, unless it says so.
Circumstances::Waits Circumstances::WaitsOf(const Object& node) const {
  const controller::Settings& settings = cluster_.flags().controller;
  if (!settings.probe_nodes) return {};
  const model::Pool pool = PoolOf(node);
  const auto& [withdraw_after, verdict_after] = pool.probes;
  Waits waits;
  if (pool.grace_period <= grace_) {
    waits.withdrawal = withdraw_after.value_or(0s);
    waits.second_half = verdict_after.value_or(std::max<Duration>(waits.withdrawal, 12s));
  } else {
    waits.second_half = verdict_after.value_or(model::kForever);
    waits.withdrawal = withdraw_after.value_or(waits.second_half);
  }
  if (!settings.companion() || verdict_after || pool.evict_after) waits.verdict = waits.second_half;
  return waits;
}

const Process* Circumstances::leader() const {
  const ObjectRef lease = cluster_.store().Find(Kind::kElection, kHomeName);
  for (const auto& process : cluster_.processes()) {
    if (lease != nullptr && process->running() && process->identity() == lease->holder)
      return process.get();
  }
  return nullptr;
}

const Process& Circumstances::SenderOf(const Request& request) const {
  return **std::ranges::find(cluster_.processes(), request.replica, &Process::identity);
}

Instant Circumstances::KnownBy(const Request& request) const {
  return (overall_.api_trouble.on() ? overall_.api_trouble.began() : request.began) - kNewsTakes;
}

Instant Circumstances::GraceEnds(const Object& node) const {
  const Process* process = leader();
  if (process == nullptr) return kNever;
  return After(std::max({truth_.LastHeard(node, now()), process->started(),
                         After(overall_.api_trouble.until(), -grace_)}),
               PoolOf(node).grace_period);
}

Instant Circumstances::LedSince() const {
  return leader() == nullptr ? kNever
                             : std::max(overall_.leaderless.until(), overall_.api_trouble.until());
}

Instant Circumstances::FreeSince(const Object& node) const {
  return std::max({LedSince(), Of(node.name).paused.until(), overall_.held.until()});
}

Instant Circumstances::FreeToEvictSince(const Object& node) const {
  return std::max(FreeSince(node), Of(node.name).evictions_paused.until());
}

bool Circumstances::WasInPlainView(const std::string& node, Instant from) const {
  // A probe that was wrong counts again after a grace period, and a proxy is looked for each
  // minute.
  const Duration doubt_lasts = std::max<Duration>(PoolOf(NodeNamed(node)).grace_period, 1min) + 15s;
  return !Of(node).obscure.AtAnyTimeSince(from - doubt_lasts) &&
         !overall_.proxied.AtAnyTimeSince(from - doubt_lasts) &&
         !overall_.api_trouble.AtAnyTimeSince(from);
}

bool Circumstances::IsOnlySuspect(const std::string& node, Instant since) const {
  return std::ranges::all_of(last_versions_, [&](const auto& entry) {
    const NodeFacts& other = Of(entry.first);
    return entry.first == node || other.deleted.EverSince(since) ||
           !other.suspect.AtAnyTimeSince(since);
  });
}

}  // namespace nlc::sim
