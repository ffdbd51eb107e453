#include "timeline/recorder.h"

#include <algorithm>
#include <string>
#include <utility>

#include "model/timings.h"

namespace nlc::timeline {

using model::Fact;
using model::NodeSnapshot;

namespace {

// After a node is well, for its kubelet to make its pods ready.
constexpr Duration kPodsFollowWithin = 2min;
// After a start or a heartbeat, for probes to show what became of the machines.
constexpr Duration kProbesReportWithin = 3s;

Entry::Actor ActorOf(const Fact& fact, bool dry_run) {
  switch (fact.actor) {
    case model::Actor::kThisReplica:
      return dry_run ? Entry::WOULD_HAVE : Entry::CONTROLLER;
    case model::Actor::kOtherReplica:
      return Entry::CONTROLLER;
    case model::Actor::kBuiltIn:
      return Entry::BUILT_IN;
    case model::Actor::kNobody:
    case model::Actor::kSomebodyElse:
      break;
  }
  return Entry::ACTOR_UNSPECIFIED;
}

void Post(const Fact& fact, bool troubled, Postings& postings) {
  const model::FactRule::Entry rule = model::RuleOf(fact.kind).entry;
  Entry::Type type{};
  if ((rule.only_in_trouble && !troubled) || !Entry::Type_Parse(std::string(rule.type), &type))
    return;
  postings.Add(fact.node != nullptr ? Symbol(fact.node->name) : Symbol(),
               Happening{type, ActorOf(fact, postings.dry_run), fact.reason, fact.taint,
                         fact.pod != nullptr ? kube::WorkloadOf(*fact.pod) : Symbol()});
}

// A loss, a verdict and a broken pod network are facts. A silence and a return are not.
void PostStanding(const NodeSnapshot& before, const NodeSnapshot& node, std::span<const Fact> facts,
                  Postings& postings) {
  const Symbol name = node.node->name;
  if (before.failing && !node.failing) postings.Add(name, Happening{Entry::NODE_BACK});
  if (!before.failing && node.failing && facts.empty() && node.overdue) {
    postings.Add(name, Happening{.type = Entry::NODE_SILENT,
                                 .reason = "last heard " +
                                           FormatAge(postings.now - node.last_heard) + " ago"});
  }
}

}  // namespace

std::vector<Posting> Recorder::Observe(const model::ClusterSnapshot& cluster, Update update) {
  postings_ = {.now = cluster.published_at,
               .wall = cluster.published_wall,
               .dry_run = cluster.replica.dry_run,
               .margin = model::FlagGrace{cluster.grace_period}.comparison_margin(),
               .upstreams_grace =
                   cluster.replica.companion ? cluster.built_in.grace_period : cluster.grace_period,
               .all_left_alone = cluster.hold.state == model::HoldSnapshot::State::kActive ||
                                 (cluster.pause && !cluster.pause->evictions_only)};
  const bool was_loaded = loaded_at_ != kNever;
  if (cluster.loaded && !was_loaded) loaded_at_ = postings_.now;
  for (Fact& fact : update.facts) {
    if (fact.node != nullptr) {
      waiting_[Symbol(fact.node->name)].push_back(std::move(fact));
    } else if (was_loaded ||
               fact.kind == Fact::Kind::kTookLead) {  // the rest was found at the start
      Post(fact, /*troubled=*/true, postings_);
    }
  }
  for (const model::NodeChange& change : update.changes) {
    if (change.heartbeat_only && waiting_.empty()) continue;
    const auto facts = waiting_.extract(Symbol(change.snapshot->node->name));
    if (!facts.empty() || !change.heartbeat_only)
      OnNode(change, facts.empty() ? std::span<const Fact>() : facts.mapped());
  }
  if (update.has_all_changes) waiting_.clear();
  if (left_in_round_ > 0 || postings_.now >= After(followed_at_, kFollowInterval)) FollowSome();
  if (update.has_all_changes && postings_.now >= After(loaded_at_, kProbesReportWithin)) {
    postings_.planned = false;
    fares_.Follow(update.unbound_pods, update.has_stray, postings_);
  }
  return std::move(postings_.list);
}

void Recorder::FollowSome() {
  constexpr int kMostAtOnce = 2048;
  followed_at_ = postings_.now;
  if (left_in_round_ == 0) left_in_round_ = to_follow_.size();
  for (int left = kMostAtOnce; left > 0 && left_in_round_ > 0; --left, --left_in_round_) {
    const auto trouble = troubles_.find(to_follow_.front());
    to_follow_.pop_front();
    if (trouble == troubles_.end()) continue;
    if (Follow(trouble->second)) {
      troubles_.erase(trouble);
    } else {
      to_follow_.push_back(trouble->first);
    }
  }
}

void Recorder::OnNode(const model::NodeChange& change, std::span<const Fact> facts) {
  const NodeSnapshot& node = *change.snapshot;
  const Symbol name = node.node->name;
  fares_.OnNode(change, postings_.now);
  auto known = troubles_.find(name);
  if (known == troubles_.end() && !change.deleted &&
      (node.failing || node.shield != model::ShieldReason::kNone)) {
    const PodStories pods(name, postings_, /*inherited=*/change.previous == nullptr);
    known = troubles_.emplace(name, Trouble{pods, change.snapshot}).first;
    to_follow_.push_back(name);
  }
  if (change.previous == nullptr && !change.deleted) return;
  const NodeSnapshot& before = change.deleted ? node : *change.previous;
  const bool troubled = known != troubles_.end();

  // What fell due before this change comes first.
  if (troubled && known->second.latest != change.snapshot) Follow(known->second);
  postings_.planned = node.drained;
  PostStanding(before, node, facts, postings_);
  // Another's taint evicts from a healthy node too.
  PodStories of_healthy_node(name, postings_);
  PodStories& pods = troubled ? known->second.pods : of_healthy_node;
  for (const Fact& fact : facts) {
    Post(fact, troubled, postings_);
    if (fact.kind == Fact::Kind::kPodEvicted) pods.OnEvicted(*fact.pod, before, node);
    if (fact.kind == Fact::Kind::kPodEvicted || fact.kind == Fact::Kind::kPodRemoved)
      fares_.OnTakenAway(*fact.pod);
    if (fact.kind != Fact::Kind::kPathAtFault) continue;
    fares_.OnPathAtFault(name);
    pods.OnPathAtFault();
  }
  if (!troubled) return;
  if (change.deleted || before.node->system.boot_id != node.node->system.boot_id)
    pods.OnShownDead();
  if (change.deleted) {
    pods.EndAll();
    return troubles_.erase(known);
  }
  known->second.latest = change.snapshot;
  if (before.pods != node.pods) pods.OnPods(before, node);
  if (before.failing && !node.failing) pods.OnHeard();
  Follow(known->second);
}

bool Recorder::Follow(Trouble& trouble) {
  const NodeSnapshot& node = *trouble.latest;
  postings_.planned = node.drained;
  trouble.pods.OnPlans(node);

  const bool well = !node.failing && node.shield == model::ShieldReason::kNone;
  trouble.well_since = well ? std::min(trouble.well_since, postings_.now) : kNever;
  const bool follows = trouble.pods.any_unready() || !node.steps.empty();
  if (postings_.now < After(trouble.well_since, follows ? kPodsFollowWithin : kProbesReportWithin))
    return false;
  trouble.pods.EndAll();
  return true;
}

}  // namespace nlc::timeline
