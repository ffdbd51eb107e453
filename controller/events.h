// The Events that we post. Those about Nodes and Pods have upstream's words, which tools match on.

#ifndef NLC_CONTROLLER_EVENTS_H_
#define NLC_CONTROLLER_EVENTS_H_

#include <string>
#include <string_view>

#include "controller/journal.h"
#include "kube/objects.h"

namespace nlc::controller::events {

Event NodeRegistered(const kube::Node& node);
Event NodeRemoved(const kube::Node& node);
Event NodeNotReady(const kube::Node& node);
Event PodNotReady(const kube::Pod& pod);
Event EvictionBegun(const kube::Pod& pod);
Event EvictionCancelled(const kube::Pod& pod);
Event AboutCluster(bool warning, std::string_view reason, std::string message);

}  // namespace nlc::controller::events

#endif  // NLC_CONTROLLER_EVENTS_H_
