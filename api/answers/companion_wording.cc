
#include <fmt/ranges.h>

#include <array>
#include <string_view>
#include <vector>

#include "api/answers/wording.h"
#include "base/strings.h"

namespace nlc::api {

std::string DescribeShield(const model::NodeSnapshot& node) {
  constexpr EnumArray<model::ShieldReason, std::string_view, 5> kFor = {
      {"", "the pause", "the hold", "a hold that is in question",
       "its pool's longer grace period"}};
  if (node.beyond_shield) {
    const bool ready = node.node->ready() == kube::ConditionStatus::kTrue;
    return fmt::format(
        "No shield can help, as {}. The built-in controller's taints and evictions go on.",
        ready ? "it has no Lease that may be written" : "it is already not Ready");
  }
  if (node.shield == model::ShieldReason::kNone) return "";
  return fmt::format(
      "It is shielded from the built-in controller, for {}. It takes no new pods, and the provider "
      "does not repair it.",
      kFor[node.shield]);
}

std::string DescribeNobodyActs(const model::ClusterSnapshot& cluster) {
  const int nodes = cluster.built_in.unattended_nodes;
  if (nodes == 0) return "";
  return fmt::format(
      "NOBODY ACTS: {} node{} long overdue for a verdict or a change of taints{}. Turn "
      "kube-controller-manager's node-lifecycle-controller and taint-eviction-controller on, or "
      "let this controller act alone.",
      nodes, nodes == 1 ? " is" : "s are",
      cluster.replica.dry_run ? ", and this is only a dry run" : "");
}

std::string DescribeRefusals(const model::ClusterSnapshot& cluster) {
  constexpr std::array<std::string_view, model::kPermissionNames.size()> kLosses = {
      "to nodes/status, so there is no verdict of ours",
      "of taints, so there is no fence or recovery delay, and a shielded node takes new pods",
      "to pods/status, so there is no withdrawal, verdict or eviction of ours",
      "to node Leases, so no hold, pause or longer grace period holds the built-in controller "
      "back",
      "that delete pods, so there is no eviction.after, evacuation or removal of ours"};
  std::vector<std::string> sentences;
  for (size_t i = 0; i < kLosses.size(); ++i) {
    const std::string& refusal = cluster.built_in.refusals[i];
    if (!refusal.empty()) {
      sentences.push_back(
          fmt::format("The cluster refuses writes {} ({}).", kLosses.at(i), Printable(refusal)));
    }
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

std::string DescribeContradiction(const model::ClusterSnapshot& cluster) {
  const model::BuiltInSnapshot& built_in = cluster.built_in;
  if (!built_in.contradiction) return "";
  return fmt::format(
      "The built-in controller's last verdict came after {} of silence, but "
      "--built-in-grace-period is {}.{}",
      FormatAge(*built_in.contradiction), FormatAge(built_in.grace_period),
      *built_in.contradiction < built_in.grace_period ? " Shields may come too late: lower it."
                                                      : "");
}

std::string DescribeIgnoredPolicy(const model::ClusterSnapshot& cluster) {
  const std::vector<std::string>& ignored = cluster.built_in.ignored_policy;
  if (ignored.empty()) return "";
  return fmt::format("Part of the policy is ignored: {}{}.", Printable(ignored.front()),
                     ignored.size() > 1 ? fmt::format("; and {} more", ignored.size() - 1) : "");
}

}  // namespace nlc::api
