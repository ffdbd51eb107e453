// Which of a node's ready pods do not serve, or may not. A pod's Ready condition is its kubelet's
// last word, so it says nothing while that kubelet is away. This is for answers: no decision rests
// on it.

#ifndef NLC_CONTROLLER_NODE_AILMENTS_H_
#define NLC_CONTROLLER_NODE_AILMENTS_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/time.h"
#include "controller/node/evidence.h"
#include "controller/node/pods.h"
#include "model/snapshot.h"

namespace nlc::controller {

class Ailments {
 public:
  struct Kubelet {
    Instant last_heard;
    Instant in_doubt_from;
  };

  void OnReboot(Instant now);
  // Call it when the rest of the evidence is up to date.
  void OnTime(const Kubelet& kubelet, const Pods& pods, Instant now, Evidence& evidence);

  const std::vector<model::AilingPod>& pods() const { return ailing_; }
  // Whether a pod is dead, or has been marked, and the kubelet has not dealt with that yet.
  bool any_harm() const { return any_harm_; }
  // Whether the kubelet is in doubt, or has been lately.
  bool is_unsettled() const { return absence_.pods != nullptr; }
  // Whether the pods seem to have died with the machine, and the kubelet may have yet to say so.
  bool awaits_reports() const { return absence_.died_at != kNever; }

 private:
  // What has been seen of a pod. Its checks end when the machine is lost, and their results too.
  struct Seen {
    Instant served_until = kLongAgo;
    Instant failing_since = kNever;
    bool was_unready = false;
    bool passes = false;
  };
  // From the first doubt of the kubelet or the machine, until the kubelet has had time to report.
  struct Absence {
    Instant doubted_since = kNever;
    Instant died_at = kNever;  // all of the pods, with the machine
    Instant ended_at = kNever;
    bool rebooted = false;
    std::shared_ptr<const model::PodList> pods;     // as they were when it ended
    std::map<std::string, Seen, std::less<>> seen;  // by uid
  };

  void FollowAbsence(const Kubelet& kubelet, const Pods& pods, Instant now, Evidence& evidence);
  // Both times are kNever for a pod that serves.
  model::AilingPod Diagnose(const kube::PodRef& pod, const Evidence& evidence) const;

  Absence absence_;
  Instant network_down_since_ = kNever;
  std::vector<model::AilingPod> ailing_;
  bool any_harm_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_AILMENTS_H_
