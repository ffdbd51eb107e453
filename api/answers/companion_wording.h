// What concerns the built-in controller, in plain words. Each is empty if there is nothing to say.

#ifndef NLC_API_ANSWERS_COMPANION_WORDING_H_
#define NLC_API_ANSWERS_COMPANION_WORDING_H_

#include <string>

#include "model/snapshot.h"

namespace nlc::api {

std::string DescribeShield(const model::NodeSnapshot& node);
std::string DescribeNobodyActs(const model::ClusterSnapshot& cluster);
std::string DescribeRefusals(const model::ClusterSnapshot& cluster);
std::string DescribeContradiction(const model::ClusterSnapshot& cluster);
std::string DescribeIgnoredPolicy(const model::ClusterSnapshot& cluster);

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_COMPANION_WORDING_H_
