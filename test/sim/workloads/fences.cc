// When a node is tainted or fenced.

#include <algorithm>
#include <map>
#include <memory>
#include <string>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"

namespace nlc::sim {

namespace {

class Fences final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    if (request.kind != Kind::kNode) return;
    const Object& node = *change.before;
    for (const Taint& taint : change.after->taints) {
      if (taint.effect != kube::kNoExecute || node.HasTaint(taint.key, taint.effect)) continue;
      if (facts_.Of(node.name).evictions_paused.EverSince(facts_.KnownBy(request)))
        Fail("pause", node, "got a NoExecute taint in a pause");
      IsOurFence(taint) ? CheckFence(node, request) : CheckTaint(node, request);
    }
  }

  void OnTime() override {
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      const NodeFacts& facts = facts_.Of(name);
      const bool fenced = std::ranges::any_of(node->taints, IsOurFence);
      if (facts.proven.on()) NoteOutlivedProof(*node);
      if (fenced && !facts.mute.on()) {
        RequireBy(After(std::max(facts.mute.until(), facts_.LedSince()), 10s + kSlack),
                  "fence-stays", *node, "rid of its fence");
      }
      if (!facts.mute.on() || !IsLoneFailure(*node)) continue;
      if (!fenced) RequireBy(UrgentFenceDue(*node), "late-fence", *node, "fenced");
      if (IsUnknown(*node) && !settings_.companion() &&
          std::ranges::none_of(node->taints, IsFailureTaint))
        RequireBy(TaintDue(*node), "late-taint", *node, "tainted");
    }
  }

 private:
  void CheckTaint(const Object& node, const Request& request) {
    ++coverage_.taints;
    const model::Pool pool = facts_.PoolOf(node);
    const Instant heard = HeardBy(node, request);
    if (request.began < heard + pool.grace_period && truth_.ReadinessSince(node) > heard &&
        !pool.evict_after && !HasUrgentProof(node, heard))
      Fail("early-taint", node, "got a NoExecute taint within its grace period");
  }

  void CheckFence(const Object& node, const Request& request) {
    ++coverage_.fences;
    const NodeFacts& facts = facts_.Of(node.name);
    const model::Pool pool = facts_.PoolOf(node);
    if (ProofsOn(node, pool).empty()) Fail("fence", node, "carried no proof");
    const Instant proven = facts.proven.began();
    const Instant started = facts_.SenderOf(request).started();
    const Instant heard = HeardBy(node, request);
    if (outlived_[node.name] == proven) Fail("stale-proof", node, "had run since its proof");
    const bool urgent = HasUrgentProof(node, heard) && started <= proven;
    if (urgent ? !HasMissedAHeartbeat(node, request)
               : request.began < std::max(heard, started) + pool.grace_period)
      Fail("false-fence", node, "had not been silent for long enough");

    const Instant before = proven - 5s;
    if (settings_.probe_nodes && started < before && facts.listening.EverSince(before) &&
        facts_.WasInPlainView(node.name, before))
      Fail("fence", node, "had answered on one connection since before its proof");
  }

  // Once a leader has had the time to note that on the Node.
  void NoteOutlivedProof(const Object& node) {
    const Instant proven = facts_.Of(node.name).proven.began();
    if (truth_.LastHeard(node, now() - kSlack) > After(std::max(proven, facts_.LedSince()), kSlack))
      outlived_[node.name] = proven;
  }

  Instant TaintDue(const Object& node) const {
    return After(std::max({truth_.ReadinessSince(node), facts_.FreeToEvictSince(node),
                           facts_.PoolOf(node).evict_after ? kLongAgo : facts_.GraceEnds(node),
                           // Until enough workers have been heard to rule a hold out.
                           truth_.LastHeard(node, now()) + 20s}),
                 kSlack);
  }

  Instant UrgentFenceDue(const Object& node) const {
    const NodeFacts& facts = facts_.Of(node.name);
    const Instant heard = truth_.LastHeard(node, now());
    const Instant proven = facts.proven.began();
    const Process* leader = facts_.leader();
    if (!facts_.PoolOf(node).fencing.urgent || ProofsOn(node, facts_.PoolOf(node)).empty() ||
        !facts.off.on() || proven <= heard || leader == nullptr || leader->started() >= heard ||
        facts_.overall().proxied.AtAnyTimeSince(heard) || facts.obscure.AtAnyTimeSince(heard))
      return kNever;
    // An open connection takes 3s to time out, and the node's own taint takes a turn of its zone.
    Instant due =
        std::max({heard + 12500ms, proven, facts.off.began() + 3s, facts_.FreeToEvictSince(node)});
    for (const Taint& taint : node.taints) {
      if (IsFailureTaint(taint)) due = std::max(due, truth_.TaintedSince(node, taint) + 10s);
    }
    return After(due, kSlack);
  }

  std::map<std::string, Instant> outlived_;  // by node: when that proof appeared
};

}  // namespace

std::unique_ptr<Checks> CheckFences(const Scene& scene) { return std::make_unique<Fences>(scene); }

}  // namespace nlc::sim
