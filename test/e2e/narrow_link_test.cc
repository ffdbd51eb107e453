// A controller that reaches the API server over a link with little bandwidth.

#include <gtest/gtest.h>

#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/socket.h"
#include "test/harness/tcp_relay.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

using NarrowLinkTest = ClusterTest;

TEST_F(NarrowLinkTest, ALongListOfPodsDelaysNoVerdict) {
  // The list is 3 MB, which takes 30s.
  constexpr std::size_t kBytesPerSecond = 100'000;
  fleet.Add({.name = "healthy"});
  for (const std::string& pod : fleet.RunPods({"healthy"}, 15)) {
    admin.Patch(PodPath(pod),
                {{"metadata", {{"annotations", {{"padding", std::string(200'000, 'x')}}}}}});
  }
  TcpRelay link(admin.endpoint().url);
  link.Throttle(kBytesPerSecond);
  Endpoint endpoint = cluster.EndpointFor(kReplicaA);
  endpoint.url = "https://" + LoopbackAddress(link.port());
  // With a short grace period or an election, requests that wait behind the list would soon time
  // out and move to a new connection. So it is the start-up grace period that runs out.
  const Controller& controller =
      LaunchController(endpoint, {"--leader-elect=false", "--node-monitor-grace-period=50s"});
  WaitFor("the list to fill the link", [&] { return link.downloaded() > kBytesPerSecond; });

  fleet.Add({.name = "unborn", .posts_status = false}).Stop();
  nodes.Await("unborn", "Ready=Unknown", kStartupGrace + 5s);
  EXPECT_EQ(controller.Scrape().Value("node_lifecycle_cache_objects", {{"resource", "pods"}}), 0)
      << "the list was over too soon to be in the way";
}

}  // namespace
}  // namespace nlc::e2e
