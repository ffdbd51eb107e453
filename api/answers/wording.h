// The controller's state in plain words. Text from the cluster comes out printable.

#ifndef NLC_API_ANSWERS_WORDING_H_
#define NLC_API_ANSWERS_WORDING_H_

#include <optional>
#include <string>
#include <string_view>

#include "api/answers/survey.h"
#include "base/time.h"
#include "model/snapshot.h"

namespace nlc::api {

// "1 pod", "2 pods".
std::string Count(int count, std::string_view noun);
std::string DescribeState(const model::NodeSnapshot& node, Instant now);
std::string DescribeStep(const model::PendingStep& step, const model::NodeSnapshot& node);
// The command follows the sentences.
std::string DescribeStuckPod(const model::NodeSnapshot& node);
std::string CommandToFence(const model::NodeSnapshot& node, bool dry_run);
std::string_view DescribeFinding(model::Finding finding);
std::string DescribeZone(const model::ZoneSnapshot& zone, const model::ClusterSnapshot& cluster);
// Empty if nothing holds the step back.
std::string DescribeObstacle(const model::PendingStep& step, const model::NodeSnapshot& node,
                             const Survey& survey, Instant now);

// The notices, which are in notices.cc. Each is empty if there is nothing to say.
std::string DescribeNodePause(const model::NodeSnapshot& node);
std::string DescribeVoidPause(const std::optional<model::Pause>& pause);
std::string DescribeShield(const model::NodeSnapshot& node);
std::string DescribeEvacuation(const model::NodeSnapshot& node);
std::string DescribeVoidProofs(const model::NodeSnapshot& node);
std::string DescribeAgentFault(const model::NodeSnapshot& node);
std::string DescribeBrake(const model::NodeSnapshot& node, const Survey& survey);
std::string DescribePool(const model::Pool& pool);
std::string DescribeClones(const model::NodeSnapshot& node, const Survey& survey);
std::string DescribePodsLeftUnready(const model::NodeSnapshot& node);

std::string DescribeStandby(const model::ClusterSnapshot& cluster);
std::string DescribeDryRun(const model::ClusterSnapshot& cluster);
std::string DescribeProbes(const model::ClusterSnapshot& cluster);
std::string DescribeTimeline(const model::ClusterSnapshot& cluster);
std::string DescribeLoading(const model::ClusterSnapshot& cluster);
std::string DescribeStaleView(const model::ClusterSnapshot& cluster, Instant now);
std::string DescribeOutage(const model::ClusterSnapshot& cluster, Instant now);
std::string DescribeHold(const model::ClusterSnapshot& cluster, Instant now);
std::string DescribeClusterPause(const model::ClusterSnapshot& cluster);
std::string DescribeAllZonesDown(const model::ClusterSnapshot& cluster);
std::string DescribePolicy(const model::ClusterSnapshot& cluster);
std::string DescribeRival(const model::ClusterSnapshot& cluster, Instant now);
std::string DescribeNobodyActs(const model::ClusterSnapshot& cluster);
std::string DescribeRefusals(const model::ClusterSnapshot& cluster);
std::string DescribeContradiction(const model::ClusterSnapshot& cluster);
std::string DescribeIgnoredPolicy(const model::ClusterSnapshot& cluster);

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_WORDING_H_
