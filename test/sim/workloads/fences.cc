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
      IsOurFence(taint) ? CheckFence(node, request) : CheckTaint(node, request);
    }
  }

  void OnTime() override {
    for (const auto& [name, node] : store_.All(Kind::kNode)) {
      const NodeFacts& facts = facts_.Of(name);
      const bool fenced = std::ranges::any_of(node->taints, IsOurFence);
      if (facts.proven.on()) {
        NoteOutlivedProof(*node);
        NoteVeto(*node);
      }
      if (fenced && !facts.mute.on()) {
        const Duration lag = cluster_.kubelet(name).reports_after_boot();
        RequireBy(After(std::max(facts.mute.until(), facts_.LedSince()), lag + 10s + kSlack),
                  "fence-stays", *node, "rid of its fence");
      }
      if (!facts.mute.on() || !IsLoneFailure(*node)) continue;
      if (!fenced && facts.proven.on() && facts.off.on() && facts_.ProofIsUrgent(*node))
        RequireBy(UrgentFenceDue(*node), "late-fence", *node, "fenced");
      // A claim takes a turn of the zone, and its fence brings the taint.
      if (IsUnknown(*node) && !settings_.companion() && ClaimOn(*node).empty() &&
          std::ranges::none_of(node->taints, IsFailureTaint))
        RequireBy(TaintDue(*node), "late-lone-taint", *node, "tainted");
    }
  }

 private:
  void CheckTaint(const Object& node, const Request& request) const {
    const bool is_asked_for =
        facts_.PoolOf(node).evict_after || HasUrgentProof(node, HeardBy(node, request));
    if (coverage_.Excuses("early-taint", is_asked_for)) return;
    Require("early-taint", !IsWithinGrace(node, request), node,
            "got a NoExecute taint within its grace period");
  }

  void CheckFence(const Object& node, const Request& request) {
    const NodeFacts& facts = facts_.Of(node.name);
    const Instant proven = facts.proven.began();
    Require("stale-proof", outlived_[node.name] != proven, node, "had run since its proof");
    if (!settings_.probe_nodes) return;
    const Instant before = proven - 5s;
    const bool could_know =
        facts_.SenderOf(request).started() < before || vetoed_[node.name] == proven;
    if (coverage_.Excuses("running-machine-fenced",
                          !could_know || !facts_.WasInPlainView(node.name, before)))
      return;
    Require("running-machine-fenced",
            !facts.listening.EverSince(before) || facts.gone.AtAnyTimeSince(before - 10s), node,
            "had answered since before its proof");
  }

  // Once a leader with a connection from before the proof has had the time to note that on the
  // Node.
  void NoteVeto(const Object& node) {
    const Instant proven = facts_.Of(node.name).proven.began();
    if (now() > After(std::max(proven, facts_.LedSince()), 5s) &&
        facts_.leader()->started() < proven - 5s)
      vetoed_[node.name] = proven;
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
    if (proven <= heard || leader == nullptr || leader->started() >= heard ||
        facts_.overall().proxied.AtAnyTimeSince(heard) || facts.obscure.AtAnyTimeSince(heard))
      return kNever;
    // An open connection takes 3s to time out, and the node's own taint takes a turn of its zone.
    Instant due =
        std::max({heard + 12500ms, proven, facts.off.began() + 3s, facts_.FreeToEvictSince(node)});
    // A machine that ran after its proof may only have paused, until it has been lost for longer.
    if (settings_.probe_nodes && facts.off.began() > proven)
      due = std::max(due, facts.off.began() + 3s + 12s);
    for (const Taint& taint : node.taints) {
      if (IsFailureTaint(taint)) due = std::max(due, truth_.TaintedSince(node, taint) + 10s);
    }
    return After(due, kSlack);
  }

  std::map<std::string, Instant> outlived_;  // by node: when that proof appeared
  std::map<std::string, Instant> vetoed_;    // the same
};

}  // namespace

std::unique_ptr<Checks> CheckFences(const Scene& scene) { return std::make_unique<Fences>(scene); }

}  // namespace nlc::sim
