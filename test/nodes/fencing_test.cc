// A StatefulSet on machines that fence_ipmilan can switch off, with default timers. Its pod appends
// its node's name to a log that all hosts share, so that two writers would show.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <list>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "test/harness/wait.h"
#include "test/nodes/bmcs.h"
#include "test/nodes/measure.h"
#include "test/nodes/replicas.h"
#include "test/nodes/shared_cluster.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view kOwnProof = "node-lifecycle-controller/powered-off:NoSchedule";
constexpr int kBmcWorkers = 5;  // the fewest that make a hold

template <bool Alone>
struct MetalCluster {
  void AwaitHealth() {
    for (const Host& host : cluster.hosts()) {
      cluster.nodes().Await(host.name(), "Ready=True", kPodPatience);
      for (const auto taint : {harness::kNotReadyNoSchedule, harness::kUnreachableNoSchedule,
                               harness::kUnreachableNoExecute, kOwnProof, kFence})
        cluster.nodes().AwaitNot(host.name(), taint, kPodPatience);
    }
    AwaitLeader(cluster);
    AwaitFinding(cluster, "answers", kBmcWorkers + 2);
    AwaitMetric(cluster, "node_lifecycle_fence_agent_faults", 0);
    AwaitMetric(cluster, "node_lifecycle_hold_state", 1, {{"state", "off"}});
  }

  Cluster cluster{{.control_hosts = 2,
                   .worker_zones = {"a", "b", "c", "d", "e"},
                   .built_in_controllers = !Alone}};
  Bmcs bmcs{cluster};
  const deploy::Release& release =
      cluster.Install(Alone ? deploy::kAlone : deploy::kCompanion, Bmcs::Values());
};

template <typename Shared>
class SlowFencingTest : public SharedClusterTest<Shared> {
 protected:
  void TearDown() override {
    if (!this->HasFailure()) {
      for (Host& host : cluster().hosts()) host.powered() ? host.Mend() : host.PowerOn();
      bmcs().Serve();
      for (const WebService& database : databases_) database.Delete();
    }
    SharedClusterTest<Shared>::TearDown();
  }

  Cluster& cluster() const { return this->cluster_; }
  Bmcs& bmcs() const { return this->shared().bmcs; }
  int PowerOffs() const { return bmcs().power_offs() - earlier_power_offs_; }

  const WebService& StartDatabase(const Host& host) {
    const std::string name = "db-" + host.name();
    const auto append = [&](harness::Json& pod) {
      pod["volumes"][0] = {{"name", "disk"}, {"hostPath", {{"path", disk_.path()}}}};
      harness::Json& container = pod["containers"][0];
      container["volumeMounts"][0] = {{"name", "disk"}, {"mountPath", "/disk"}};
      container["command"][2] =
          fmt::format("while echo $NODE >>/disk/{}; do busybox usleep 100000; done & {}", name,
                      container["command"][2].get<std::string>());
    };
    const WebService& database = databases_.emplace_back(
        cluster(), name, 1, WebOptions{.host = host.name(), .stateful = true, .edit = append});
    database.AwaitAnswers(client(), {host.name()});
    return database;
  }

  // The nodes that wrote the log, in order. With two writers at once, a name would come again.
  std::vector<std::string> Writers(const WebService& database) const {
    std::vector<std::string> lines =
        absl::StrSplit(harness::ReadFile(disk_.Path(database.name())), '\n', absl::SkipEmpty());
    lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
    return lines;
  }

  void WaitFor(std::string_view what, const std::function<bool()>& condition) const {
    harness::WaitFor(
        what,
        [&] {
          bmcs().Serve();
          return condition();
        },
        kPodPatience);
  }

  void Pass(Duration time) const {
    const Instant end = MonotonicNow() + time;
    WaitFor("the time to pass", [&] { return MonotonicNow() >= end; });
  }

  // Returns when it served from another node.
  Instant ExpectMove(const WebService& database, const Host& from) const {
    harness::Response answer;
    WaitFor("the database to move", [&] {
      answer = client().Get(database.url(), 250ms);
      return answer.ok() && answer.body != from.name();
    });
    const Instant moved = MonotonicNow();
    Pass(2s);
    EXPECT_THAT(Writers(database), ElementsAre(from.name(), answer.body));
    return moved;
  }

  void ExpectLeftAlone(const WebService& database, const Host& host) const {
    EXPECT_EQ(PowerOffs(), 0);
    EXPECT_THAT(this->NodesThatHad(kOwnProof), IsEmpty());
    EXPECT_THAT(this->NodesThatHad(kFence), IsEmpty());
    EXPECT_THAT(Writers(database), ElementsAre(host.name()));
  }

  const Host& client() const { return cluster().host("control-0"); }

 private:
  const int earlier_power_offs_ = bmcs().power_offs();
  harness::TempDir disk_;
  std::list<WebService> databases_;
};

struct ModeName {
  template <typename Shared>
  static std::string GetName(int index) {
    return index == 0 ? "alone" : "companion";
  }
};
using Modes = testing::Types<MetalCluster<true>, MetalCluster<false>>;
TYPED_TEST_SUITE(SlowFencingTest, Modes, ModeName);

TYPED_TEST(SlowFencingTest, ItsNodeLosesPower) {
  Host& victim = this->worker(0);
  const WebService& database = this->StartDatabase(victim);
  const Instant cut = this->cluster().CutPower(victim);
  EXPECT_LE(Measured("serving elsewhere", this->ExpectMove(database, victim) - cut), 25);
  EXPECT_EQ(this->PowerOffs(), 0);
}

TYPED_TEST(SlowFencingTest, ItsNodeIsCutOffAndRunsOn) {
  Host& victim = this->worker(1);
  const WebService& database = this->StartDatabase(victim);
  this->cluster().AwaitHeartbeat(victim);
  const Instant cut = MonotonicNow();
  victim.Unplug();
  EXPECT_LE(Measured("serving elsewhere", this->ExpectMove(database, victim) - cut), 25);
  EXPECT_EQ(this->PowerOffs(), 1);
  EXPECT_FALSE(victim.powered());
  EXPECT_THAT(RunPlugin(this->cluster(), {"status"}),
              HasSubstr("until you switch them on: worker-1"));
  EXPECT_THAT(RunPlugin(this->cluster(), {"timeline", "worker-1"}), HasSubstr("Switched off"));
}

// A person then looks at the machine, and says that it is off.
TYPED_TEST(SlowFencingTest, TheBmcIsSilentToo) {
  Host& victim = this->worker(2);
  const WebService& database = this->StartDatabase(victim);
  this->cluster().AwaitHeartbeat(victim);
  this->bmcs().Silence(victim);
  victim.Unplug();
  this->Pass(60s);
  this->ExpectLeftAlone(database, victim);
  const std::string explanation = RunPlugin(this->cluster(), {"explain", victim.name()});
  EXPECT_THAT(explanation, HasSubstr("fence_ipmilan: it exited with code 1"));
  EXPECT_THAT(explanation + this->cluster().Report(), Not(HasSubstr(std::string(kBmcPassword))));

  victim.PowerOff();
  const Instant said = MonotonicNow();
  EXPECT_THAT(
      RunPlugin(this->cluster(), {"fence", victim.name(), "--reason", "its lights are out"}),
      HasSubstr("The leader now fences it"));
  EXPECT_LE(
      Measured("serving elsewhere, from the command", this->ExpectMove(database, victim) - said),
      25);
  EXPECT_THAT(RunPlugin(this->cluster(), {"timeline", victim.name()}),
              HasSubstr("its lights are out"));
  this->bmcs().Mend(victim);
}

// It begins late in a heartbeat's period, so that the node misses one.
TYPED_TEST(SlowFencingTest, ItsMachinePausesForEightSeconds) {
  Host& victim = this->worker(3);
  const WebService& database = this->StartDatabase(victim);
  this->cluster().AwaitHeartbeat(victim);
  this->Pass(9s);
  victim.Pause(8s);
  EXPECT_GT(victim.DroppedPackets(), 0);
  this->Pass(15s);
  this->ExpectLeftAlone(database, victim);
  EXPECT_THAT(RunPlugin(this->cluster(), {"fence", victim.name(), "--reason", "a mistake"}),
              HasSubstr("so it is not off"));
}

TYPED_TEST(SlowFencingTest, ItsKubeletCrashes) {
  Host& victim = this->worker(4);
  const WebService& database = this->StartDatabase(victim);
  victim.CrashKubelet();
  this->WaitFor("the verdict",
                [&] { return this->cluster().nodes().Has(victim.name(), kUnknown); });
  this->Pass(20s);
  EXPECT_THAT(RunPlugin(this->cluster(), {"explain", victim.name()}), HasSubstr("may still serve"));
  EXPECT_THAT(RunPlugin(this->cluster(), {"fence", victim.name(), "--reason", "a mistake"}),
              HasSubstr("answers probes"));
  this->ExpectLeftAlone(database, victim);
  victim.StartKubelet();
}

// Two machines call for it, in a pool that may have one off.
TYPED_TEST(SlowFencingTest, TheLeaderDiesDuringTheCall) {
  const std::array victims = {&this->worker(0), &this->worker(1)};
  const std::array databases = {&this->StartDatabase(*victims[0]),
                                &this->StartDatabase(*victims[1])};
  const Host& leader = this->cluster().host(AwaitLeader(this->cluster()));
  const Instant cut = MonotonicNow();
  for (Host* victim : victims) victim->Unplug();
  size_t first = 0;
  harness::WaitFor("the order to switch off", [&] {
    first = 1 - first;
    return this->bmcs().HasOrder(*victims.at(first));
  });
  KillReplicaOn(this->cluster(), leader);
  const Instant killed = MonotonicNow();

  const Instant moved = this->ExpectMove(*databases.at(first), *victims.at(first));
  Measured("serving elsewhere", moved - cut);
  EXPECT_GE(ToSeconds(moved - killed), 10) << "the leader's Lease must have run out";
  this->Pass(20s);
  EXPECT_EQ(this->PowerOffs(), 1);
  EXPECT_THAT(this->NodesThatHad(kFence), ElementsAre(victims.at(first)->name()));
  EXPECT_THAT(this->Writers(*databases.at(1 - first)), ElementsAre(victims.at(1 - first)->name()));
}

// Its server is frozen too, so only the hold spares the machine.
TYPED_TEST(SlowFencingTest, EveryWorkerLosesTheApiServer) {
  Host& victim = this->worker(2);
  const WebService& database = this->StartDatabase(victim);
  for (int index = 0; index < kBmcWorkers; ++index)
    this->worker(index).Drop(this->cluster().ToApiServer());
  database.FreezeServer(victim);
  this->Pass(70s);
  AwaitMetric(this->cluster(), "node_lifecycle_hold_state", 1, {{"state", "active"}});
  this->ExpectLeftAlone(database, victim);
  database.ThawServer(victim);
}

}  // namespace
}  // namespace nlc::nodes
