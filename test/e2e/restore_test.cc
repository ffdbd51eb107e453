// A restore of etcd that is too short to be an outage, on a cluster where no node is heard. So no
// verdict falls due, and no read of a heartbeat shows that versions went backwards.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

// The grace period is long so that even a busy machine's restore is no outage.
constexpr const char* kLongGrace = "--node-monitor-grace-period=10m";
constexpr Duration kNoticedWithin = 50s;

class RestoreTest : public ClusterTest {
 protected:
  RestoreTest() {
    fleet.Add({.name = "quiet"});
    fleet["quiet"].Stop();
  }

  static bool Caches(const Controller& replica, int count, const std::string& resource) {
    return replica.Scrape().Value("node_lifecycle_cache_objects", {{"resource", resource}}) ==
           count;
  }

  void AddWhatWillBeLost(const Controller& replica) const {
    admin.Create(PodPath(), PodManifest({.name = "forgotten", .node = "quiet"}));
    WaitFor("the pod to be cached", [&] { return Caches(replica, 1, "pods"); });
  }

  // Here a server can be listening again within half a second, which no real restore would allow.
  void KillApiServerForAWhile() {
    cluster.KillApiServer();
    SleepFor(3s);
  }

  static void ExpectItForgotten(const Controller& replica) {
    EXPECT_TRUE(Eventually([&] { return Caches(replica, 0, "pods"); }, kNoticedWithin));
    EXPECT_EQ(replica.Scrape().Value("node_lifecycle_outages_total", {{"cause", "no_proof"}}), 0);
  }
};

// So little is lost that etcd passes the lost versions again as the API server starts.
TEST_F(RestoreTest, IsNoticedByTheAbsenceOfTheApiServer) {
  const Controller& replica = StartController({kLongGrace, "--leader-elect=false"});
  cluster.SnapshotEtcd();
  AddWhatWillBeLost(replica);
  KillApiServerForAWhile();
  cluster.RestoreEtcdAlone();
  cluster.StartApiServer();
  ExpectItForgotten(replica);
}

TEST_F(RestoreTest, IsNoticedByTheElectionUnderARunningApiServer) {
  Controller& replica = StartController({kLongGrace});
  cluster.SnapshotEtcd();
  AddWhatWillBeLost(replica);
  const std::string election = LeasePath(std::string(kElectionName), "kube-system");
  const Json renewed = admin.Get(election)["spec"]["renewTime"];
  WaitFor("a renewal", [&] { return admin.Get(election)["spec"]["renewTime"] != renewed; });
  cluster.RestoreEtcdAlone();
  EXPECT_TRUE(Eventually(
      [&] {
        return replica.Scrape().Value("node_lifecycle_outages_total",
                                      {{"cause", "store_went_back"}}) > 0;
      },
      kNoticedWithin));

  // Until it restarts, the API server may replay the lost pod to a watch, from its own cache.
  KillApiServerForAWhile();
  cluster.StartApiServer();
  ExpectItForgotten(replica);
}

}  // namespace
}  // namespace nlc::e2e
