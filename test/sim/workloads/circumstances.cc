#include "test/sim/workloads/circumstances.h"

#include <algorithm>
#include <utility>

#include "kube/objects/names.h"

namespace nlc::sim {

void Spell::Set(bool on, Instant now) {
  if (on == this->on()) return;
  if (on) began_ = now;
  until_ = on ? kNever : now;
}

Circumstances::Circumstances(Cluster& cluster, const Truth& truth, const model::Policy& policy)
    : cluster_(cluster),
      truth_(truth),
      policy_(policy),
      grace_(cluster.flags().controller.grace_period) {}

void Circumstances::Sample() {
  for (const auto& process : cluster_.processes()) places_[process->name()] = process->place();
  overall_.shaken.Set(now() <= After(truth_.LastTrouble(), 2 * grace_), now());
  overall_.leaderless.Set(leader() == nullptr, now());
  overall_.proxied.Set(cluster_.machines().proxied(), now());
  holders_.clear();
  for (const Kind kind : {Kind::kNode, Kind::kPod}) {
    for (const auto& [name, object] : cluster_.store().All(kind)) ++holders_[object->address];
  }
  SamplePods();
  for (const auto& [name, node] : cluster_.store().All(Kind::kNode)) {
    SampleNode(*node);
    SampleOrders(*node);
  }
  SampleHold();
}

void Circumstances::OnLie(const std::string& liar, const std::string& node, bool lost) {
  nodes_[node].lied_about = now();
  if (lost) nodes_[node].liars[liar] = now();
}

void Circumstances::SamplePods() {
  const Machines& machines = cluster_.machines();
  for (const auto& [name, pod] : cluster_.store().All(Kind::kPod)) {
    PodFacts& facts = pods_[pod->uid];
    facts.serving.Set(machines.Serves(machines.container(name)), now());
    facts.shares_address.Set(holders_[pod->address] > 1, now());
  }
}

void Circumstances::SampleNode(const Object& node) {
  const Machines& machines = cluster_.machines();
  const Kubelet& kubelet = cluster_.kubelet(node.name);
  const Instant heard = truth_.LastHeard(node, now());
  NodeFacts& facts = nodes_[node.name];
  // A replica tries a lost machine only every few seconds, and once a minute if it never answered.
  const bool may_be_unnoticed =
      facts.off.on() ? machines.machine(node.name).on &&
                           cluster_.processes().back()->started() > facts.off.began() - 1s
                     : !machines.machine(node.name).on && facts.off.until() > now() - 10s;
  facts.off.Set(!machines.machine(node.name).on, now());
  facts.listening.Set(machines.machine(node.name).listens, now());
  facts.mute.Set(!kubelet.running() || !machines.ReachesApi(node.name) ||
                     !cluster_.faults().KubeletsCanWrite() || now() - heard > kubelet.interval(),
                 now());
  const bool lied_about = facts.lied_about >= heard;
  bool suspect = facts.mute.on() || lied_about;
  bool obscure = holders_[node.address] > 1 || lied_about || may_be_unnoticed;
  for (const auto& [replica, place] : places_) {
    Path& path = facts.paths[replica];
    const bool silent =
        machines.ReplyTo(place, node.address, kKubeletPort) == Machines::Reply::kNothing;
    path.port_is_silent.Set(silent, now());
    path.is_dark.Set(silent && !APodAnswers(place, node.name), now());
    // A machine that was lost stays so until its node is heard.
    suspect |= path.is_dark.AtAnyTimeSince(heard);
    obscure |= silent && !facts.off.on();
  }
  facts.suspect.Set(suspect, now());
  facts.obscure.Set(obscure, now());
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
  facts.has_evacuate.Set(is_set(kube::kEvacuateAnnotation), now());
  facts.evacuating.Set(facts.has_evacuate.on() && node.StatusOf(kube::kReady) != "True" &&
                           truth_.ReadinessSince(node) <= facts.has_evacuate.began(),
                       now());
  facts.proven.Set(node.HasTaint(kShutdownTaint, kube::kNoSchedule), now());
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
               shown ? std::max(LedSince(), overall_.shaken.until()) : kLongAgo);
  overall_.held.Set(now() < After(cause_ended, grace_ + 5s), now());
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
  return (overall_.shaken.on() ? overall_.shaken.began() : request.began) - kNewsTakes;
}

Instant Circumstances::GraceEnds(const Object& node) const {
  const Process* process = leader();
  if (process == nullptr) return kNever;
  return After(std::max({truth_.LastHeard(node, now()), process->started(),
                         After(overall_.shaken.until(), -grace_)}),
               PoolOf(node).grace_period);
}

Instant Circumstances::LedSince() const {
  return leader() == nullptr ? kNever
                             : std::max(overall_.leaderless.until(), overall_.shaken.until());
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
  const Duration doubt_lasts =
      std::max<Duration>(PoolOf(*cluster_.store().Find(Kind::kNode, node)).grace_period, 1min) +
      15s;
  return !Of(node).obscure.AtAnyTimeSince(from - doubt_lasts) &&
         !overall_.proxied.AtAnyTimeSince(from - doubt_lasts) &&
         !overall_.shaken.AtAnyTimeSince(from);
}

bool Circumstances::IsOnlySuspect(const std::string& node, Instant since) const {
  return std::ranges::all_of(cluster_.store().All(Kind::kNode), [&](const auto& entry) {
    return entry.first == node || !Of(entry.first).suspect.AtAnyTimeSince(since);
  });
}

}  // namespace nlc::sim
