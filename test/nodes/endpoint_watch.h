// Follows EndpointSlices by watch, and notes when each pod left its Service and when it was back.

#ifndef NLC_TEST_NODES_ENDPOINT_WATCH_H_
#define NLC_TEST_NODES_ENDPOINT_WATCH_H_

#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/time.h"
#include "test/harness/client.h"

namespace nlc::nodes {

struct Absence {
  std::string pod;
  Instant left;
  Instant back = kNever;
};

// For the namespace "default", where a pod may be in one Service. Thread-safe.
class EndpointWatch {
 public:
  explicit EndpointWatch(harness::Endpoint endpoint);

  // Whether the pod is a ready endpoint now.
  bool Has(const std::string& pod) const;
  // Those that began at `since` or later, in order.
  std::vector<Absence> Absences(Instant since) const;
  std::set<std::string> PodsThatLeft(Instant since) const;
  // Waits for the pod's first absence of those, and returns when it began.
  Instant AwaitExit(const std::string& pod, Instant since) const;

 private:
  void Follow(const std::stop_token& stop);
  void Note(const harness::Json& event);

  const harness::Client client_;
  mutable Mutex mutex_;
  std::map<std::string, std::set<std::string>> ready_by_slice_ ABSL_GUARDED_BY(mutex_);
  std::vector<Absence> absences_ ABSL_GUARDED_BY(mutex_);
  std::string ended_with_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_ENDPOINT_WATCH_H_
