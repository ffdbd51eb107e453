// A fixture for tests that share one cluster, as a cluster takes longer to start than most faults.

#ifndef NLC_TEST_NODES_SHARED_CLUSTER_H_
#define NLC_TEST_NODES_SHARED_CLUSTER_H_

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "test/deploy/release.h"
#include "test/harness/control_plane.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/cluster.h"

namespace nlc::nodes {

// `Shared` has a `Cluster cluster`, and an `AwaitHealth()` that waits until no trace of a fault is
// left. The test after a failed one gets a new cluster.
template <typename Shared>
class SharedClusterTest : public testing::Test {
 protected:
  static Shared& shared() {
    if (!instance) instance = std::make_unique<Shared>();
    return *instance;
  }

  static void TearDownTestSuite() { instance.reset(); }

  void SetUp() override {
    shared().AwaitHealth();
    Begin();
  }

  // A new cluster is not at rest until its first leader has stored that it leads.
  void BeginAtRest() {
    const std::string timeline = harness::ConfigMapPath("node-lifecycle-controller-timeline",
                                                        cluster_.release().name_space());
    harness::WaitFor("the timeline", [&] {
      return cluster_.admin().Exists(timeline) &&
             harness::AnnotationOf(cluster_.admin().Get(timeline),
                                   "node-lifecycle-controller/timeline");
    });
    Begin();
  }

  void Begin() {
    began_ = MonotonicNow();
    began_on_the_wall_ = WallClockNow();
  }

  void TearDown() override {
    if (!HasFailure()) return;
    const std::unique_ptr<Shared> spoilt = std::move(instance);
    fmt::print("{}", spoilt->cluster.Report());
  }

  Host& worker(int index) const { return cluster_.worker(index); }

  Instant Await(const Host& host, std::string_view fact) const {
    return cluster_.nodes().Await(host.name(), fact, kPodPatience);
  }

  // The rest concern this test alone.
  Instant AwaitExit(const std::string& pod) const {
    return cluster_.endpoints().AwaitExit(pod, began_);
  }
  std::set<std::string> PodsThatLeft() const { return cluster_.endpoints().PodsThatLeft(began_); }
  std::set<std::string> NodesThatHad(std::string_view fact) const {
    std::set<std::string> names;
    for (const Host& host : cluster_.hosts()) {
      for (const harness::Sighting& sighting : cluster_.nodes().History(host.name())) {
        if (sighting.time >= began_ && sighting.facts.contains(fact)) names.insert(host.name());
      }
    }
    return names;
  }
  // By our replicas, as "patch nodes/status worker-1", but for those of the election.
  std::vector<std::string> OurWrites() const {
    std::vector<std::string> writes;
    const deploy::Release& release = cluster_.release();
    for (const harness::AuditRecord& write : cluster_.control_plane().Writes(release.User())) {
      const bool elects = write.resource == "leases" && write.name_space == release.name_space();
      if (write.received >= began_on_the_wall_ && !elects)
        writes.push_back(fmt::format("{} {} {}", write.verb, write.resource, write.name));
    }
    return writes;
  }

  static inline std::unique_ptr<Shared> instance;
  Cluster& cluster_ = shared().cluster;
  Instant began_;
  WallTime began_on_the_wall_;
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_SHARED_CLUSTER_H_
