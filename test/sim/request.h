// What passes between a replica and the simulated server.

#ifndef NLC_TEST_SIM_REQUEST_H_
#define NLC_TEST_SIM_REQUEST_H_

#include <memory>
#include <string>
#include <vector>

#include "base/time.h"
#include "controller/policy.h"
#include "kube/request.h"
#include "test/sim/object.h"

namespace nlc::sim {

struct Request {
  std::string replica;  // its identity
  kube::Verb verb = kube::Verb::kGet;
  Kind kind = Kind::kNode;
  std::string name;
  std::string subresource;
  Strings query;
  std::string body;
  Duration cache_lag{};  // of the server that it reached

  // The rest is for the checks. Times are true times.
  std::shared_ptr<const controller::Policy> policy;  // the last good one that its sender was given
  Instant began = kNever;
  Instant sent = kNever;  // when it went on the wire
  Instant served = kNever;
};

// A whole response, or one piece of a watch.
struct Answer {
  int code = 200;
  std::string body;
  bool is_json = false;
  std::vector<ObjectRef> objects;  // those that the body shows to exist
  bool has_next_page = false;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_REQUEST_H_
