// When the pods of a deleted Node are removed.

#include <algorithm>
#include <memory>
#include <string>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"

namespace nlc::sim {

namespace {

class Orphans final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change& change, const Request& request) override {
    if (request.kind != Kind::kPod) return;
    const Object& pod = *change.before;
    const bool removes = change.after == nullptr || change.after->phase != pod.phase;
    if (!removes || !MayBeOrphan(pod, request)) return;
    const NodeFacts& node = facts_.Of(pod.node);
    const Instant deleted = node.deleted.began();
    // The removal of a terminating pod may rest on a read from just before its Node went.
    if (coverage_.Excuses("false-orphan", pod.deleted && deleted >= ReadBy(request))) return;

    const Instant heard = truth_.LastHeartbeat(Kind::kLease, pod.node, ReadBy(request));
    Require("false-orphan", heard <= deleted, pod,
            "was removed, though its kubelet had renewed its Lease since its Node was deleted");
    Require("false-orphan",
            truth_.CreatedAt(pod) <=
                After(deleted, facts_.overall().api_trouble.on() ? 2min : kNewsTakes),
            pod, "was removed, though it was bound after its Node was deleted");
    // A probe takes a few seconds to see that the machine is back.
    const Stretch& silent = node.paths.at(facts_.SenderOf(request).name()).port_is_silent;
    Require("false-orphan", silent.AtAnyTimeSince(facts_.KnownBy(request) - 3s), pod,
            "was removed, though its machine answered again");
    const Instant lately =
        std::max(heard, facts_.overall().api_trouble.on() ? kLongAgo : deleted - 2min);
    const auto was_lost = [&](const auto& entry) {
      const Path& path = entry.second;
      return path.is_dark.AtAnyTimeSince(lately) &&
             (path.dark_since + 12s <= request.began || path.is_dark.previous_end() >= lately);
    };
    Require("false-orphan", std::ranges::any_of(node.paths, was_lost) || node.lied_about >= heard,
            pod, "was removed, but its machine had not been lost for longer than a pause lasts");
  }

  void OnTime() override {
    if (!settings_.probe_nodes) return;
    for (const auto& [name, pod] : store_.All(Kind::kPod)) {
      const Stretch& deleted = facts_.Of(pod->node).deleted;
      if (deleted.on() && truth_.CreatedAt(*pod) < deleted.began())
        RequireBy(RemovalDue(NodeOf(*pod)), "late-orphan", *pod, "removed");
    }
  }

 private:
  // kNever unless the machine alone lost power, under the leader's eyes, before its Node went.
  Instant RemovalDue(const Object& node) const {
    const NodeFacts& facts = facts_.Of(node.name);
    const Instant went = facts.off.began();
    const Instant deleted = facts.deleted.began();
    const Process* leader = facts_.leader();
    if (!facts.off.on() || facts.gone.began() != went || deleted < went + 5s || leader == nullptr ||
        leader->started() > went - 5s || facts.deleted.previous_end() > went - 5s ||
        !facts_.WasInPlainView(node.name, went) || !facts_.IsOnlySuspect(node.name, went - 15s) ||
        store_.All(Kind::kNode).size() < 2 || truth_.Intervals(node, now()).second > 10s)
      return kNever;
    // A replica that starts clears the others' findings, and the heir to an address answers.
    const auto has_just_started = [&](const auto& process) {
      return process->started() > deleted - kSlack && process->started() <= deleted;
    };
    const auto has_heir = [&](const ObjectRef& pod) {
      return facts_.OfPod(*pod).shares_address.AtAnyTimeSince(went);
    };
    if (std::ranges::any_of(cluster_.processes(), has_just_started) ||
        !facts.paths.at(leader->name()).port_is_silent.EverSince(went) ||
        std::ranges::any_of(store_.PodsOn(node.name), has_heir))
      return kNever;
    const auto is_witness = [&](const auto& other) {
      return other.first != leader->place().node && facts_.WasInPlainView(other.first, went) &&
             !other.second->labels.contains(kube::kControlPlaneLabel);
    };
    if (std::ranges::none_of(store_.All(Kind::kNode), is_witness)) return kNever;
    const Instant outlasts_pause = After(went + 3s, facts_.WaitsOf(node).second_half);
    return After(std::max({deleted, outlasts_pause, facts_.FreeToEvictSince(node)}), kSlack);
  }
};

}  // namespace

std::unique_ptr<Checks> CheckOrphans(const Scene& scene) {
  return std::make_unique<Orphans>(scene);
}

}  // namespace nlc::sim
