// The controller's state in plain words. Text from the cluster comes out printable.

#ifndef NLC_API_WORDING_H_
#define NLC_API_WORDING_H_

#include <optional>
#include <string>

#include "api/survey.h"
#include "base/time.h"
#include "model/snapshot.h"

namespace nlc::api {

std::string DescribeState(const controller::NodeSnapshot& node, Instant now);
std::string DescribeStep(const controller::PendingStep& step, const controller::NodeSnapshot& node);
std::string DescribeTransition(const controller::Transition& transition);
std::string DescribeZone(const controller::ZoneSnapshot& zone,
                         const controller::ClusterSnapshot& cluster);

// Each of these is empty if there is nothing to say.

std::string DescribeObstacle(const controller::PendingStep& step,
                             const controller::NodeSnapshot& node, const Survey& survey,
                             Instant now);

std::string DescribeNodePause(const controller::NodeSnapshot& node);
std::string DescribeVoidPause(const std::optional<controller::Pause>& pause);
std::string DescribeVoidProofs(const controller::NodeSnapshot& node);
std::string DescribeBrake(const controller::NodeSnapshot& node, const Survey& survey);
std::string DescribePool(const controller::Pool& pool);
std::string DescribeClones(const controller::NodeSnapshot& node, const Survey& survey);
std::string DescribePodsLeftUnready(const controller::NodeSnapshot& node);

std::string DescribeStandby(const controller::ClusterSnapshot& cluster);
std::string DescribeDryRun(const controller::ClusterSnapshot& cluster);
std::string DescribeLoading(const controller::ClusterSnapshot& cluster);
std::string DescribeStaleView(const controller::ClusterSnapshot& cluster, Instant now);
std::string DescribeOutage(const controller::ClusterSnapshot& cluster, Instant now);
std::string DescribeHold(const controller::ClusterSnapshot& cluster, Instant now);
std::string DescribeClusterPause(const controller::ClusterSnapshot& cluster);
std::string DescribeAllZonesDown(const controller::ClusterSnapshot& cluster);
std::string DescribePolicy(const controller::ClusterSnapshot& cluster);
std::string DescribeRival(const controller::ClusterSnapshot& cluster, Instant now);

}  // namespace nlc::api

#endif  // NLC_API_WORDING_H_
