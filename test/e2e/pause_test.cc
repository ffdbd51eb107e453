// An expiry that has passed would void the next pause, so the leader removes it.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "test/e2e/fixture.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::e2e {
namespace {

class PauseExpiryTest : public ClusterTest {
 protected:
  static constexpr const char* kPause = "node-lifecycle-controller/pause";
  static constexpr const char* kPauseUntil = "node-lifecycle-controller/pause-until";

  PauseExpiryTest() {
    fleet.Add({.name = "worker"});
    StartController();
    WaitFor("the control ConfigMap", [&] { return admin.Exists(ConfigMapPath(kElectionName)); });
  }

  void AwaitNoExpiry(const std::string& path) const {
    WaitFor("the expiry to be removed",
            [&] { return !AnnotationOf(admin.Get(path), kPauseUntil); });
  }

  void ExpectAPauseToComeAndGo(const std::string& path, std::string_view name) const {
    const Instant start = MonotonicNow();
    Annotate(path, {{"pause", "switch upgrade"}, {"pause-until", FormatTime(WallClockNow() + 4s)}});
    AwaitNoExpiry(path);
    EXPECT_GE(ToSeconds(MonotonicNow() - start), 3) << "the pause was cut short";
    EXPECT_FALSE(AnnotationOf(admin.Get(path), kPause));
    AwaitEvent(admin, name, "PauseStarted");
    AwaitEvent(admin, name, "PauseEnded");
  }
};

TEST_F(PauseExpiryTest, ANodesPauseIsAnnouncedAndRemoved) {
  ExpectAPauseToComeAndGo(NodePath("worker"), "worker");
}

TEST_F(PauseExpiryTest, TheClustersPauseIsAnnouncedAndRemoved) {
  ExpectAPauseToComeAndGo(ConfigMapPath(kElectionName), kElectionName);
}

TEST_F(PauseExpiryTest, AnExpiryThatWasLeftBehindIsRemoved) {
  for (const std::string& path : {NodePath("worker"), ConfigMapPath(kElectionName)}) {
    Annotate(path, {{"pause-until", FormatTime(WallClockNow() - 1h)}});
    AwaitNoExpiry(path);
  }
}

}  // namespace
}  // namespace nlc::e2e
