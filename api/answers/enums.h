// The API's names for the controller's values. Each pair of enums has the same order.

#ifndef NLC_API_ANSWERS_ENUMS_H_
#define NLC_API_ANSWERS_ENUMS_H_

#include "model/snapshot.h"
#include "nodelifecycle/v1/resources.pb.h"

namespace nlc::api {

namespace v1 = nodelifecycle::v1;

template <typename Api, typename Value>
constexpr Api Numbered(Value value, int first) {
  return static_cast<Api>(static_cast<int>(value) + first);
}

constexpr auto ToApi(model::Step value) { return Numbered<v1::Action::Type>(value, 1); }
constexpr auto ToApi(model::Obstacle value) { return Numbered<v1::Action::Obstacle>(value, 0); }
constexpr auto ToApi(model::Finding value) { return Numbered<v1::Sighting::Finding>(value, 1); }
constexpr auto ToApi(leases::Source value) {
  return Numbered<v1::HeartbeatStatus::Source>(value, 1);
}
constexpr auto ToApi(model::ZoneState value) { return Numbered<v1::Zone::State>(value, 1); }

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_ENUMS_H_
