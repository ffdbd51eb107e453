// An operator's word that a node is not coming back. The annotation counts only for the failure
// during which it was set.
//
//   kNone ── it appears on a node that is not Ready, or is noted for this failure ──▶ kActive
//     │                                                                                 │
//     └── it appears in any other way ──▶ kVoid ◀── the node is, or may have been, Ready ┘
//
// Both return to kNone when the annotation is removed. The leader removes a void annotation.

#ifndef NLC_CONTROLLER_NODE_EVACUATION_H_
#define NLC_CONTROLLER_NODE_EVACUATION_H_

#include <cstdint>

#include "base/time.h"
#include "controller/action.h"
#include "controller/journal.h"
#include "kube/objects/objects.h"

namespace nlc::controller {

class Evacuation {
 public:
  void OnNode(const kube::Change<kube::Node>& change, Instant now, Journal& journal);

  bool active() const { return state_ == State::kActive; }
  Instant since() const { return since_; }
  // Notes which failure an active request is for, for later replicas. Removes a void request.
  void UpdateAnnotations(const kube::Node& node, MapEdit& annotations) const;

 private:
  enum class State : uint8_t { kNone, kActive, kVoid };

  State StateAfter(const kube::Change<kube::Node>& change) const;

  Instant since_ = kNever;
  State state_ = State::kNone;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_EVACUATION_H_
