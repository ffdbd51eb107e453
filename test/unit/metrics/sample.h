#ifndef NLC_TEST_UNIT_METRICS_SAMPLE_H_
#define NLC_TEST_UNIT_METRICS_SAMPLE_H_

#include <memory>
#include <string>
#include <utility>

#include "model/snapshot.h"

namespace nlc::metrics {

inline std::shared_ptr<model::NodeSnapshot> SampleNode(const std::string& name,
                                                       const kube::SystemInfo& system = {}) {
  kube::Node node;
  node.name = name;
  node.conditions.push_back({.type = "Ready", .status = kube::ConditionStatus::kTrue});
  node.system = system;
  auto snapshot = std::make_shared<model::NodeSnapshot>();
  snapshot->node = kube::NodeRef(std::move(node));
  snapshot->pool = std::make_shared<model::Pool>();
  snapshot->pods = std::make_shared<model::PodList>();
  return snapshot;
}

}  // namespace nlc::metrics

#endif  // NLC_TEST_UNIT_METRICS_SAMPLE_H_
