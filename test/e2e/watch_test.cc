// Watches that break are started again, and nothing that happened meanwhile is lost.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

// A protobuf field of under 128 bytes.
std::string ShortField(int number, std::string_view bytes) {
  return fmt::format("{:c}{:c}{}", (number << 3) | 2, bytes.size(), bytes);
}

std::string WatchFrame(std::string_view event) {
  return std::string(3, '\0') + fmt::format("{:c}{}", event.size(), event);
}

// How a server says that the version is too old, after it has answered 200.
std::string ExpiredFrame() {
  const std::string code_410 = "\x30\x9a\x03";
  const std::string status = ShortField(2, "Failure") + ShortField(4, "Expired") + code_410;
  const std::string object = std::string("k8s\0", 4) +
                             ShortField(1, ShortField(1, "v1") + ShortField(2, "Status")) +
                             ShortField(2, status);
  return WatchFrame(ShortField(1, "ERROR") + ShortField(2, ShortField(1, object)));
}

Response WatchAnswer(std::string body) {
  return {.code = 200,
          .headers = {{"content-type", "application/vnd.kubernetes.protobuf;stream=watch"}},
          .body = std::move(body)};
}

class BrokenWatchTest : public ClusterTest {
 protected:
  static void AwaitRestarts(Controller& controller, const std::string& reason, int count) {
    controller.AwaitMetric("node_lifecycle_watch_restarts_total", count,
                           {{"resource", "nodes"}, {"reason", reason}});
  }

  // Shows that the Node cache follows the server.
  void ExpectANewNodeToBeNoticed(const std::string& name) {
    fleet.Add({.name = name});
    nodes.AwaitNot(name, kNotReadyNoSchedule);
  }
};

TEST_F(BrokenWatchTest, AMalformedOrOversizedFrameRestartsTheWatch) {
  fleet.Add({.name = "first"});
  FaultProxy& proxy = StartProxy();
  Controller& controller = StartController(proxy.endpoint());

  int restarts = 0;
  for (const std::string& bytes :
       {WatchFrame("\xff\xff\xff\xff\xff"), std::string("\x7f\xff\xff\xff"),
        WatchFrame(ShortField(1, "MODIFIED") + ShortField(2, ShortField(1, "not an object")))}) {
    proxy.Answer(Watches("/nodes"), WatchAnswer(bytes), /*times=*/1);
    proxy.Cut(Watches("/nodes"));
    AwaitRestarts(controller, "malformed", ++restarts);
    ExpectANewNodeToBeNoticed(fmt::format("node-{}", restarts));
  }
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{});
}

TEST_F(BrokenWatchTest, AnExpiredVersionLeadsToAListThatReportsWhatWasMissed) {
  fleet.AddMany("node", 3);
  FaultProxy& proxy = StartProxy();
  Controller& controller = StartController(proxy.endpoint());

  int expiries = 0;
  for (const Response& answer : {Response{.code = 410}, WatchAnswer(ExpiredFrame())}) {
    const std::string removed = fmt::format("node-{}", expiries++);
    proxy.Refuse(Watches("/nodes"), 503);
    proxy.Cut(Watches("/nodes"));
    fleet.Remove(removed);
    proxy.Heal();
    proxy.Answer(Watches("/nodes"), answer, /*times=*/1);
    proxy.Cut(Watches("/nodes"));

    AwaitRestarts(controller, "expired", expiries);
    AwaitEvent(admin, removed, "RemovingNode");
    ExpectANewNodeToBeNoticed(fmt::format("new-{}", expiries));
  }
  EXPECT_EQ(nodes.EverHad("Ready=Unknown"), Names{});
}

TEST_F(BrokenWatchTest, ACutWatchResumesWithoutAList) {
  fleet.Add({.name = "first"});
  FaultProxy& proxy = StartProxy();
  StartController(proxy.endpoint(), {"--node-monitor-grace-period=30s"});
  nodes.AwaitNot("first", kNotReadyNoSchedule);
  const std::size_t lists = proxy.Seen(Calls("GET", "/pods?")).size();
  const std::size_t watches = proxy.Seen(Watches("/pods")).size();

  WaitFor("a watch to cut", [&] { return proxy.Cut(Watches("/pods")) > 0; });
  WaitFor("a new watch", [&] { return proxy.Seen(Watches("/pods")).size() > watches; });
  EXPECT_EQ(proxy.Seen(Calls("GET", "/pods?")).size(), lists);
}

TEST_F(BrokenWatchTest, OneRefusalToResumeCostsNoList) {
  fleet.Add({.name = "first"});
  FaultProxy& proxy = StartProxy();
  Controller& controller = StartController(proxy.endpoint(), {"--node-monitor-grace-period=30s"});
  nodes.AwaitNot("first", kNotReadyNoSchedule);
  WaitFor("a watch", [&] { return !proxy.Seen(Watches("/pods")).empty(); });
  const std::size_t lists = proxy.Seen(Calls("GET", "/pods?")).size();

  proxy.Refuse(Watches("/pods"), 503, /*times=*/1);
  proxy.Cut(Watches("/pods"));
  controller.AwaitMetric("node_lifecycle_api_requests_total", 1, {{"code", "503"}});
  fleet.RunPod({.name = "new", .node = "first"});
  controller.AwaitMetric("node_lifecycle_cache_objects", 1, {{"resource", "pods"}});
  EXPECT_EQ(proxy.Seen(Calls("GET", "/pods?")).size(), lists);
}

TEST_F(BrokenWatchTest, LoadsAListOfSeveralPages) {
  constexpr int kLeases = 1100;
  ParallelFor(kLeases, [&](std::size_t) {
    admin.Create(LeasePath(), {{"metadata", {{"generateName", "node-"}}}});
  });
  FaultProxy& proxy = StartProxy();
  proxy.Refuse(Calls("GET", "continue="), 410, /*times=*/1);

  Controller& controller = StartController(proxy.endpoint());
  controller.AwaitMetric("node_lifecycle_cache_objects", kLeases, {{"resource", "leases"}});
  EXPECT_GE(proxy.Seen(Calls("GET", "continue=")).size(), 2);
}

}  // namespace
}  // namespace nlc::e2e
