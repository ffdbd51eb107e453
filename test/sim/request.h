// What passes between a replica and the simulated server.

#ifndef NLC_TEST_SIM_REQUEST_H_
#define NLC_TEST_SIM_REQUEST_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/time.h"
#include "kube/client/request.h"
#include "model/policy.h"
#include "test/sim/object.h"

namespace nlc::sim {

struct Request {
  bool is_dry_run() const { return query.contains("dryRun"); }

  std::string replica;  // its identity
  kube::Verb verb = kube::Verb::kGet;
  Kind kind = Kind::kNode;
  std::string name;
  std::string subresource;
  Strings query;
  std::string body;
  Instant cache_time = kNever;  // how far the cache of the server that it reached has got

  // The rest is for the checks. Times are true times.
  std::shared_ptr<const model::Policy> policy;  // the last good one that its sender was given
  uint64_t serial = 0;  // in the order of beginning, which tells apart those of one instant
  Instant began = kNever;
  Instant sent = kNever;  // when it went on the wire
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
