// What each action looks like on the wire. We cache only a few fields, so objects are patched and
// never replaced, and every patch carries the uid and the version that it was decided on.

#ifndef NLC_RUNTIME_REQUESTS_H_
#define NLC_RUNTIME_REQUESTS_H_

#include <string>

#include "base/time.h"
#include "controller/action.h"
#include "kube/client/request.h"
#include "kube/objects/names.h"
#include "model/facts.h"

namespace nlc::runtime {

using model::Event;

// The namespace and name of the election Lease and of the control ConfigMap.
struct Home {
  std::string name_space;
  std::string name;

  Home OfFindings() const { return {name_space, kube::FindingsName(name)}; }
  Home OfTimeline() const { return {name_space, kube::TimelineName(name)}; }
};

kube::Request RequestFor(const controller::Request& request, const Home& home, WallTime now);

// `stored` is null if there is no such ConfigMap yet.
kube::Request TimelineWrite(const Home& home, const kube::ConfigMapRef& stored, std::string text);

// An Event with the name and count that it is to be stored under.
struct NamedEvent {
  Event event;
  std::string name;
  int count = 1;
  WallTime first;
  WallTime last;
};

// Fills in which object the Event is about, if that is one of our own.
Event Located(Event event, const Home& home);

// A valid name that is unique for each `unix_nanos`.
std::string EventName(const Event& event, int64_t unix_nanos);

kube::Request CreateEvent(const NamedEvent& named);
kube::Request RepeatEvent(const NamedEvent& named);

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_REQUESTS_H_
