#include "timeline/recorder.h"

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "fmt/format.h"
#include "kube/objects/names.h"

namespace nlc::timeline {

using kube::ConditionStatus;
using model::NodeSnapshot;
using model::Obstacle;
using model::Step;

namespace {

constexpr Duration kFollowInterval = 500ms;
// After a node is well, for its kubelet to make its pods ready.
constexpr Duration kPodsFollowWithin = 2min;

const model::PendingStep* Planned(const NodeSnapshot& node, Step step) {
  const auto found = std::ranges::find(node.steps, step, &model::PendingStep::step);
  return found != node.steps.end() ? &*found : nullptr;
}

void ComparePauses(const std::optional<model::Pause>& before,
                   const std::optional<model::Pause>& after, const Symbol& node, Facts& facts) {
  if (before && !after) facts.Add(node, Happening{Entry::PAUSE_ENDED});
  if (!after || (before && before->evictions_only == after->evictions_only)) return;
  facts.Add(node, Happening{.type = Entry::PAUSE_STARTED,
                            .reason = Quoted(after->reason) +
                                      (after->evictions_only ? ", of evictions alone" : "")});
}

// The differences between two snapshots of one node, other than in its pods.
class NodeComparison {
 public:
  struct Setting {
    bool companion;
    bool troubled;
  };

  NodeComparison(const NodeSnapshot& before, const NodeSnapshot& after, Setting setting,
                 Facts& facts)
      : before_(before), after_(after), setting_(setting), facts_(facts) {}

  void Run() const {
    const auto is_lost = [](const NodeSnapshot& node) {
      return node.machine && node.machine->finding == model::Finding::kLost;
    };
    if (is_lost(after_) && !is_lost(before_)) {
      Add({.type = Entry::MACHINE_LOST,
           .reason = "neither it nor its pods answer, while other workers do"});
    }
    if (before_.node->ready() != after_.node->ready()) CompareReadiness();
    if (before_.node != after_.node) CompareTaints();
    CompareShields();
    ComparePauses(before_.pause, after_.pause, after_.node->name, facts_);
    if (after_.evacuating && !before_.evacuating) {
      Add({.type = Entry::EVACUATION,
           .reason = Quoted(
               kube::Find(after_.node->annotations, kube::kEvacuateAnnotation).value_or(""))});
    }
  }

 private:
  void Add(Happening happening) const { facts_.Add(after_.node->name, std::move(happening)); }
  Entry::Actor Acting(bool built_ins_job) const {
    return facts_.dry_run || (setting_.companion && built_ins_job) ? Entry::BUILT_IN
                                                                   : Entry::CONTROLLER;
  }

  void CompareReadiness() const {
    const kube::NodeCondition* ready = after_.node->FindCondition(kube::kReady);
    if (ready == nullptr) return;
    if (ready->status == ConditionStatus::kUnknown) {
      const model::PendingStep* verdict = Planned(before_, Step::kMarkUnknown);
      Add({Entry::VERDICT, Acting(verdict != nullptr && verdict->obstacle == Obstacle::kBuiltIn),
           fmt::format("silent for {}. {}", FormatAge(facts_.now - after_.last_heard),
                       *ready->message)});
    } else if (ready->status == ConditionStatus::kFalse && after_.failing) {
      Add({.type = Entry::NODE_NOT_READY, .reason = *ready->message});
    } else if (ready->status == ConditionStatus::kTrue && before_.failing) {
      const bool rebooted = before_.node->system.boot_id != after_.node->system.boot_id;
      Add({.type = Entry::NODE_READY,
           .reason = rebooted ? "it has rebooted" : "it posted its status"});
    }
  }

  void CompareTaints() const {
    for (const kube::Taint& taint : after_.node->taints) {
      if (before_.node->FindTaint(taint.key, taint.effect) == nullptr)
        AddTaint(*taint.key == kube::kOutOfServiceTaint ? Entry::FENCED : Entry::TAINTED, taint);
    }
    for (const kube::Taint& taint : before_.node->taints) {
      if (after_.node->FindTaint(taint.key, taint.effect) == nullptr)
        AddTaint(Entry::UNTAINTED, taint);
    }
  }

  // Of others' taints only those that evict, and none of a node that is just joining.
  void AddTaint(Entry::Type type, const kube::Taint& taint) const {
    const bool of_failure =
        *taint.key == kube::kUnreachableTaint || *taint.key == kube::kNotReadyTaint;
    const bool of_our_own =
        taint.key->starts_with(kube::kOurPrefix) || *taint.value == kube::kFenceValue;
    if (of_failure ? !setting_.troubled : !of_our_own && *taint.effect != kube::kNoExecute) return;
    std::string reason =
        of_failure ? fmt::format("Ready is {}", kube::Name(after_.node->ready())) : "";
    if (type == Entry::FENCED && of_our_own) reason = "it is silent, and known to be powered off";
    Add({type, of_failure || of_our_own ? Acting(of_failure) : Entry::ACTOR_UNSPECIFIED,
         std::move(reason), fmt::format("{}:{}", *taint.key, *taint.effect)});
  }

  void CompareShields() const {
    using enum model::ShieldReason;
    if ((before_.shield == kNone) == (after_.shield == kNone)) return;
    Add({after_.shield == kNone ? Entry::UNSHIELDED : Entry::SHIELDED,
         Acting(/*built_ins_job=*/false), std::string(model::kShieldReasons[after_.shield])});
  }

  const NodeSnapshot& before_;
  const NodeSnapshot& after_;
  const Setting setting_;
  Facts& facts_;
};

}  // namespace

std::vector<Fact> Recorder::Observe(const model::ClusterSnapshot& cluster,
                                    std::span<const model::NodeChange> changes) {
  Facts facts{cluster.published_at, cluster.published_wall, cluster.replica.dry_run};
  OnCluster(cluster, facts);
  facts.all_left_alone = cluster_.holding || (cluster_.pause && !cluster_.pause->evictions_only);
  for (const model::NodeChange& change : changes) {
    if (!change.heartbeat_only) OnNode(change, cluster.replica.companion, facts);
  }
  if (left_in_round_ > 0 || facts.now >= After(followed_at_, kFollowInterval)) FollowSome(facts);
  return std::move(facts.list);
}

void Recorder::FollowSome(Facts& facts) {
  constexpr int kMostAtOnce = 2048;
  followed_at_ = facts.now;
  if (left_in_round_ == 0) left_in_round_ = to_follow_.size();
  for (int left = kMostAtOnce; left > 0 && left_in_round_ > 0; --left, --left_in_round_) {
    const auto trouble = troubles_.find(to_follow_.front());
    to_follow_.pop_front();
    if (trouble == troubles_.end()) continue;
    if (Follow(trouble->second, facts)) {
      troubles_.erase(trouble);
    } else {
      to_follow_.push_back(trouble->first);
    }
  }
}

void Recorder::OnCluster(const model::ClusterSnapshot& cluster, Facts& facts) {
  const Cluster after{.leading = cluster.replica.leading,
                      .holding = cluster.hold.state == model::HoldSnapshot::State::kActive,
                      .outage = cluster.outage.since != kNever,
                      .pause = cluster.pause};
  const Cluster before = std::exchange(cluster_, after);
  if (after.leading && !before.leading)
    facts.Add({}, Happening{Entry::LEADER_CHANGED, Entry::CONTROLLER, cluster.replica.identity});
  // Whatever is found at the start is not news.
  if (!std::exchange(loaded_, cluster.loaded)) return;

  if (after.holding != before.holding) {
    const model::HoldSnapshot& hold = cluster.hold;
    const char* const ended = hold.state == model::HoldSnapshot::State::kSpent
                                  ? "it timed out, or was released"
                                  : "heartbeats are back";
    facts.Add({}, Happening{after.holding ? Entry::HOLD_STARTED : Entry::HOLD_ENDED,
                            facts.dry_run ? Entry::WOULD_HAVE : Entry::CONTROLLER,
                            after.holding ? fmt::format("{} of {} workers are silent",
                                                        hold.overdue_workers, hold.workers)
                                          : ended});
  }
  if (after.outage != before.outage) {
    facts.Add({},
              Happening{.type = after.outage ? Entry::OUTAGE_STARTED : Entry::OUTAGE_ENDED,
                        .reason = after.outage
                                      ? std::string(model::kOutageCauseWords[cluster.outage.cause])
                                      : "every node gets a fresh grace period"});
  }
  ComparePauses(before.pause, after.pause, {}, facts);
}

void Recorder::OnNode(const model::NodeChange& change, bool companion, Facts& facts) {
  const NodeSnapshot& node = *change.snapshot;
  const Symbol name = node.node->name;
  auto known = troubles_.find(name);
  if (change.deleted) {
    if (known == troubles_.end()) return;
    facts.Add(name, Happening{Entry::NODE_DELETED});
    known->second.pods.OnShownDead(facts);
    known->second.pods.EndAll(facts);
    troubles_.erase(known);
    return;
  }
  if (known == troubles_.end() && (node.failing || node.shield != model::ShieldReason::kNone)) {
    known = troubles_
                .emplace(name, Trouble{PodStories(name, /*inherited=*/change.previous == nullptr),
                                       change.snapshot})
                .first;
    to_follow_.push_back(name);
  }
  const bool troubled = known != troubles_.end();
  if (change.previous == nullptr) return;
  const NodeSnapshot& before = *change.previous;

  // What fell due before this change comes first.
  if (troubled && known->second.latest != change.snapshot) Follow(known->second, facts);
  NodeComparison(before, node, {.companion = companion, .troubled = troubled}, facts).Run();
  if (!troubled) {
    // Another's taint evicts from a healthy node.
    if (before.pods != node.pods && !(before.countdowns.empty() && node.countdowns.empty()))
      PodStories(name).OnPods(before, node, facts);
    return;
  }
  Trouble& trouble = known->second;
  trouble.latest = change.snapshot;
  if (before.node->system.boot_id != node.node->system.boot_id) trouble.pods.OnShownDead(facts);
  if (before.pods != node.pods) trouble.pods.OnPods(before, node, facts);
  if (before.failing && !node.failing) trouble.pods.OnHeard(node, facts);
  Follow(trouble, facts);
}

bool Recorder::Follow(Trouble& trouble, Facts& facts) {
  const NodeSnapshot& node = *trouble.latest;
  const auto would = [&](Step step, bool& has_said, Entry::Type type, const char* reason) {
    const model::PendingStep* planned = Planned(node, step);
    const bool is_due =
        planned != nullptr && planned->due <= facts.now &&
        (planned->obstacle == Obstacle::kNone || planned->obstacle == Obstacle::kZoneQueue);
    if (facts.dry_run && is_due && !std::exchange(has_said, true)) {
      facts.AddAt(std::max(planned->due, facts.now - kFollowInterval), node.node->name,
                  {type, Entry::WOULD_HAVE, reason});
    }
  };
  would(Step::kMarkUnknown, trouble.would_give_verdict, Entry::VERDICT, "its verdict is due");
  would(Step::kFence, trouble.would_fence, Entry::FENCED,
        "it is silent, and known to be powered off");
  trouble.pods.OnPlans(node, facts);

  const bool well = !node.failing && node.shield == model::ShieldReason::kNone;
  trouble.well_since = well ? std::min(trouble.well_since, facts.now) : kNever;
  if (well) trouble.would_give_verdict = trouble.would_fence = false;
  const bool follows = trouble.pods.any_unready() || !node.steps.empty();
  if (facts.now < After(trouble.well_since, follows ? kPodsFollowWithin : kFollowInterval))
    return false;
  trouble.pods.EndAll(facts);
  return true;
}

}  // namespace nlc::timeline
