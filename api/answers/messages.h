// Turns snapshots into the API's messages.

#ifndef NLC_API_ANSWERS_MESSAGES_H_
#define NLC_API_ANSWERS_MESSAGES_H_

#include "api/answers/access.h"
#include "api/answers/survey.h"
#include "base/time.h"
#include "model/snapshot.h"
#include "nodelifecycle/v1/resources.pb.h"

namespace nlc::api {

namespace v1 = nodelifecycle::v1;

v1::Node::State StateOf(const kube::Node& node);

// How long the node may stay silent as it is now.
Duration GracePeriodOf(const model::NodeSnapshot& node);

// kNever if nobody can tell.
Instant ExpectedAt(const model::PendingStep& step, const model::NodeSnapshot& node,
                   const Survey& survey, Instant now);
google::protobuf::Duration ToMessage(Duration duration);

// Makes the parts of one answer: as of one moment, and with only what the caller may know.
class Presenter {
 public:
  explicit Presenter(const Caller& caller) : whole_cluster_(caller.is_operator()) {}

  v1::Replica Replica(const model::ClusterSnapshot& cluster) const;
  v1::Node Node(const model::NodeSnapshot& node, const Survey& survey) const;
  v1::Action Action(const model::PendingStep& step, const model::NodeSnapshot& node,
                    const Survey& survey) const;
  v1::Zone Zone(const model::ZoneSnapshot& zone, const model::ClusterSnapshot& cluster) const;
  google::protobuf::RepeatedPtrField<v1::BoundPod> Pods(const model::NodeSnapshot& node) const;
  google::protobuf::Timestamp Time(Instant instant) const;

 private:
  v1::HeartbeatStatus Heartbeat(const model::NodeSnapshot& node) const;

  v1::NodeInfo Info(const model::NodeSnapshot& node, const Survey& survey) const;

  const bool whole_cluster_;
  const Instant now_ = MonotonicNow();
  const WallTime wall_now_ = WallClockNow();
};

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_MESSAGES_H_
