// Which taints and labels a Node should have. Pure functions of the Node and of what is allowed.

#ifndef NLC_CONTROLLER_RULES_EDIT_H_
#define NLC_CONTROLLER_RULES_EDIT_H_

#include <optional>
#include <string>
#include <vector>

#include "controller/action.h"
#include "kube/objects/objects.h"

namespace nlc::controller {

// The not-ready and unreachable taints with effect NoExecute.
bool IsFailureTaint(const kube::Taint& taint);
const kube::Taint* FindFailureTaint(const kube::Node& node);

// The out-of-service taint, if we put it there.
bool IsOurFence(const kube::Taint& taint);

// Whether the node is not Ready and has anybody's out-of-service taint. Its pods are then gone
// already.
bool IsFenced(const kube::Node& node);

// Whether an eviction for this taint follows from a decision of ours.
bool IsOurs(const kube::Taint& taint);

// The taint's timeAdded, or after a swap that of the taint that it replaced.
std::optional<WallTime> FirstAdded(const kube::Node& node, const kube::Taint& taint);

// The decisions that depend on more than the Node itself.
struct TaintOrders {
  bool follow_conditions =
      true;  // with taints and labels; if not, they are the built-in controller's
  bool add_failure = false;
  bool swap_failure = false;
  bool remove_failure = false;
  bool add_fence = false;
  bool remove_fence = false;
  bool recovering = false;
  bool shielded = false;
  Symbol add_proof;  // the fence agent that vouches for it
  bool remove_proof = false;
  bool add_claim = false;
  bool remove_claim = false;
};

// Everything in one edit, so that no reader sees half of a change. Other writers' taints keep
// their place.
Edit EditFor(const kube::Node& node, const TaintOrders& orders, WallTime now);

// "key:effect" or "key=value:effect", as kubectl writes it.
std::string Describe(const kube::Taint& taint);
// "+added -removed ...".
std::string Describe(const kube::Node& node, const Edit& edit);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_RULES_EDIT_H_
