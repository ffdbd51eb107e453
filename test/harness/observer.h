// Follows Nodes or Pods by watch, so that no passing state is missed, and notes when it saw what.
//
// What it knows of an object is a set of facts:
//   "Ready=Unknown"                             each condition
//   "node.kubernetes.io/unreachable:NoExecute"  each taint
//   "terminating", "deleted"

#ifndef NLC_TEST_HARNESS_OBSERVER_H_
#define NLC_TEST_HARNESS_OBSERVER_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/time.h"
#include "test/harness/client.h"
#include "test/harness/wait.h"

namespace nlc::harness {

using Facts = std::set<std::string, std::less<>>;

struct Sighting {
  Instant time;
  Facts facts;
};

// Thread-safe. Objects go by name alone, whatever their namespace.
class Observer {
 public:
  // Returns once it has listed `collection`, such as "/api/v1/pods".
  Observer(Endpoint endpoint, std::string collection);

  bool Has(const std::string& name, std::string_view fact) const;
  std::optional<Instant> FirstSeen(const std::string& name, std::string_view fact) const;
  // The objects that have the fact now, and those that ever had it, in the order of their names.
  std::vector<std::string> Having(std::string_view fact) const;
  std::vector<std::string> EverHad(std::string_view fact) const;
  // One entry for each change of the object's facts.
  std::vector<Sighting> History(const std::string& name) const;

  // Wait until the object has the fact, or lacks it, and return since when that has been so.
  Instant Await(const std::string& name, std::string_view fact, Duration timeout = kPatience) const;
  Instant AwaitNot(const std::string& name, std::string_view fact,
                   Duration timeout = kPatience) const;

  // Every change that it saw, a line each, for the report of a failure.
  std::string Timeline(Instant origin) const;

 private:
  std::string List();
  // Advances `version`, and returns whether the next watch can resume from it.
  bool Watch(std::string& version, const std::stop_token& stop);
  void Follow(std::string version, const std::stop_token& stop);
  void Note(const std::string& name, Facts facts);
  Instant AwaitState(const std::string& name, std::string_view fact, bool present,
                     Duration timeout) const;

  const Client client_;
  const std::string collection_;
  mutable Mutex mutex_;
  std::map<std::string, std::vector<Sighting>> histories_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_OBSERVER_H_
