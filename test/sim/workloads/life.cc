#include "test/sim/workloads/life.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "kube/objects/names.h"
#include "test/sim/common_checks.h"
#include "test/sim/workloads/checks.h"
#include "test/sim/workloads/circumstances.h"
#include "test/sim/workloads/incidents.h"
#include "test/sim/workloads/site.h"

namespace nlc::sim {

namespace {

class Life {
 public:
  Life(Cluster& cluster, Family family, Coverage& coverage)
      : cluster_(cluster),
        coverage_(coverage),
        common_(cluster, coverage, /*has_plain_zones=*/!cluster.flags().has_policy_file),
        site_(cluster, family, common_.upstream()),
        facts_(cluster, common_.truth(), site_.policy()),
        incidents_(cluster, site_, facts_, family) {
    common_.upstream().set_policy(&site_.policy());
    const Scene scene{cluster, common_.truth(), facts_, common_.upstream(), coverage};
    for (const auto make :
         {CheckEvidence, CheckDeadPods, CheckFailingPods, CheckPodNetworks, CheckOrphans,
          CheckServingPods, CheckFences, CheckEvictions, CheckDowntime})
      checks_.push_back(make(scene));
    if (family == Family::kFencing) checks_.push_back(CheckAgents(scene));
    if (cluster.flags().controller.companion()) checks_.push_back(CheckCompanion(scene));
    cluster.store().AddListener(
        [this](const Change& change, const Author& author) { OnStored(change, author); });
  }

  void Live(const std::function<void(Cluster&)>& interlude) {
    constexpr int kRounds = 3;
    site_.Build();
    facts_.Sample();
    // Until the pace of every kubelet is known.
    Pass(70s);
    if (cluster_.flags().controller.probe_nodes && cluster_.world().random().Percent(20))
      PassHarmlessRound();
    for (int round = 0; round < kRounds; ++round) {
      incidents_.BeginRound();
      Pass(30s);
      if (round == 1) interlude(cluster_);
      while (!incidents_.round_is_over()) Pass(1s);
      Pass(15s);
      site_.ReplacePods();
      site_.StartReplicas();  // one that was stopped while it was frozen has only now ended
      facts_.Sample();
      Pass(cluster_.world().random().OneOf<Duration>({10s, 80s, 80s}));
    }
    Rest();
    for (const auto& checks : checks_) checks->OnEnd();
  }

 private:
  void Pass(Duration time) {
    for (const Instant end = facts_.now() + time; facts_.now() < end;) {
      cluster_.Advance(kSampleInterval);
      incidents_.OnTime();
      facts_.Sample();
      for (const auto& checks : checks_) checks->OnTime();
      if (++samples_ % 10 == 0) common_.OnTime(&site_.policy());
    }
  }

  void PassHarmlessRound() {
    is_harmless_ = true;
    incidents_.BeginHarmlessRound();
    while (!incidents_.round_is_over()) Pass(1s);
    Pass(15s);
    is_harmless_ = false;
  }

  void OnStored(const Change& change, const Author& author) {
    if (is_harmless_ && author.request != nullptr &&
        !coverage_.Judge("harmless", change.subject().kind > Kind::kPod))
      throw Violation("harmless", DescribeChange(change.before.get(), change.after.get()));
    for (const auto& checks : checks_) {
      if (author.request != nullptr) checks->OnOurWrite(change, *author.request);
      if (author.name == kByBuiltIn) checks->OnBuiltInsWrite(change);
    }
    if (at_rest_ && author.request != nullptr &&
        !coverage_.Judge("restless", change.subject().kind == Kind::kElection ||
                                         change.subject().kind == Kind::kTimeline))
      throw Violation("restless", DescribeChange(change.before.get(), change.after.get()));
  }

  // Nothing of ours is left on a node, and nothing more is written.
  void Rest() {
    cluster_.bmcs().of.clear();
    // A claim and an agent's fault end only with a later answer.
    for (int left = 300; left > 0 && HasNotesOfAgents(); --left) Pass(1s);
    while (facts_.overall().api_trouble.on() || facts_.overall().held.on() || IsStillMarked())
      Pass(1s);
    Pass(10s);
    at_rest_ = true;
    Pass(30s);
    for (const auto& [name, node] : cluster_.store().All(Kind::kNode)) {
      coverage_.Require("convergence",
                        node->StatusOf(kube::kReady) == "True" && node->taints.empty() &&
                            node->annotations.empty(),
                        "{}", DescribeChange(nullptr, node.get()));
    }
  }

  bool HasNotesOfAgents() const {
    return !incidents_.round_is_over() ||
           std::ranges::any_of(cluster_.store().All(Kind::kNode), [](const auto& node) {
             return !ClaimOn(*node.second).empty() || HasOwnProof(*node.second) ||
                    std::ranges::any_of(node.second->taints, IsOurFence) ||
                    node.second->annotations.contains(kube::kAgentFaultAnnotation);
           });
  }

  // The checks `mark-stays` and `pod-network-stays` bound the wait for this.
  bool IsStillMarked() const {
    const auto is_marked = [](const auto& pod) { return HasOurMark(*pod.second); };
    const auto has_condition = [](const auto& node) {
      return node.second->FindCondition(kube::kPodNetworkDown) != nullptr;
    };
    return std::ranges::any_of(cluster_.store().All(Kind::kPod), is_marked) ||
           std::ranges::any_of(cluster_.store().All(Kind::kNode), has_condition);
  }

  Cluster& cluster_;
  Coverage& coverage_;
  CommonChecks common_;
  Site site_;
  Circumstances facts_;
  Incidents incidents_;
  std::vector<std::unique_ptr<Checks>> checks_;
  int samples_ = 0;
  bool is_harmless_ = false;
  bool at_rest_ = false;
};

}  // namespace

void LiveWithWorkloads(Cluster& cluster, Family family, Coverage& coverage,
                       const std::function<void(Cluster&)>& interlude) {
  Life(cluster, family, coverage).Live(interlude);
}

}  // namespace nlc::sim
