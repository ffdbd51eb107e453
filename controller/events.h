// The Events that we post. Those about Nodes and Pods have upstream's words, which tools match on.

#ifndef NLC_CONTROLLER_EVENTS_H_
#define NLC_CONTROLLER_EVENTS_H_

#include <string>
#include <string_view>

#include "controller/journal.h"
#include "kube/objects/objects.h"
#include "model/snapshot.h"

namespace nlc::controller::events {

Event NodeRegistered(const kube::Node& node);
Event NodeRemoved(const kube::Node& node);
Event NodeNotReady(const kube::Node& node);
Event PodNotReady(const kube::Pod& pod);
Event EvictionBegun(const kube::Pod& pod);
Event EvictionCancelled(const kube::Pod& pod);
Event Fenced(const kube::Node& node, std::string_view proof);
Event EvacuationStarted(const kube::Node& node, std::string_view reason);
Event EvacuationVoid(const kube::Node& node, std::string_view why);
Event PodRemoved(const kube::Pod& pod, std::string_view why);
Event MachineLost(const kube::Node& node);
Event LossRefuted(const kube::Node& node);
Event PodsKept(const kube::Node& node);
Event PodWithdrawn(const kube::Pod& pod);
Event WithdrawalUndone(const kube::Pod& pod, std::string_view why);
Event BudgetOverridden(const kube::Pod& pod, std::string_view why);
// `node` is null for the cluster's pause.
Event PauseStarted(const kube::Node* node, const model::Pause& pause);
Event PauseEnded(const kube::Node* node, std::string_view why);
Event AboutCluster(bool warning, std::string_view reason, std::string message);

}  // namespace nlc::controller::events

#endif  // NLC_CONTROLLER_EVENTS_H_
