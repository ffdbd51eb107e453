// Each fault does to a host what its name says.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "test/deploy/release.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"
#include "test/nodes/cluster.h"
#include "test/nodes/web_service.h"

namespace nlc::nodes {
namespace {

constexpr Duration kQuickHeartbeat = 1s;

enum class Port { kOpens, kRefuses, kSilent };

// The tests share a cluster, and leave it as they found it. Its grace period is the default, so no
// verdict follows these short faults.
class HostTest : public testing::Test {
 protected:
  struct Shared {
    Cluster cluster{{.worker_zones = {"a", "b"}, .heartbeat = kQuickHeartbeat}};
    WebService web{cluster, "web", 2};
  };

  static Shared& shared() {
    if (!instance) instance = std::make_unique<Shared>();
    return *instance;
  }

  static void TearDownTestSuite() { instance.reset(); }

  void SetUp() override { AwaitHealth(); }

  void TearDown() override {
    if (HasFailure()) fmt::print("{}", cluster_.Report());
  }

  void AwaitHealth() const {
    const std::string before = LastRenewal();
    harness::WaitFor("a heartbeat", [&] { return LastRenewal() != before; });
    web_.AwaitAnswers(witness_, {"worker-0", "worker-1"});
    harness::WaitFor("the kubelet's port", [&] { return KubeletPort() == Port::kOpens; });
  }

  std::string LastRenewal() const {
    return cluster_.admin().Get(harness::LeasePath(victim_.name())).at("spec").at("renewTime");
  }

  // A renewal may be in flight at first.
  bool HeartbeatsStop() const {
    for (int tries = 0; tries < 2; ++tries) {
      const std::string last = LastRenewal();
      const auto unchanged = [&] { return LastRenewal() == last; };
      if (harness::Consistently(unchanged, 3 * kQuickHeartbeat)) return true;
    }
    return false;
  }

  // What a fresh connection from the other host meets.
  Port KubeletPort() const {
    const std::string outcome =
        witness_.Run({"bash", "-c", R"(timeout 1 bash -c ": </dev/tcp/$0/$1"; echo $?)",
                      victim_.address(), std::to_string(kKubeletPort)});
    if (outcome == "0\n") return Port::kOpens;
    return outcome == "124\n" ? Port::kSilent : Port::kRefuses;
  }

  bool PodServes() const { return witness_.Get(web_.PodUrlOn(victim_), 2s).ok(); }

  std::string Identity(const char* field) const {
    const harness::Json node = cluster_.admin().Get(harness::NodePath(victim_.name()));
    return node.at("status").at("nodeInfo").at(field);
  }

  static inline std::unique_ptr<Shared> instance;
  Cluster& cluster_ = shared().cluster;
  const WebService& web_ = shared().web;
  const Host& witness_ = cluster_.host("worker-0");
  Host& victim_ = cluster_.host("worker-1");
};

TEST_F(HostTest, NoRouteLeadsOut) {
  const std::vector<std::string> list = {harness::FindProgram("ip"), "-json", "route"};
  const auto is_ours = testing::MatchesRegex(R"((198\.51\.100|192\.0\.2|10\.244\.[0-9]+)\.0/24)");
  for (const std::string& table :
       {deploy::Succeed({.arguments = list}), witness_.Run({"ip", "-json", "route"})}) {
    const harness::Json routes = harness::Json::parse(table);
    EXPECT_FALSE(routes.empty());
    for (const harness::Json& route : routes) {
      EXPECT_THAT(route.at("dst").get<std::string>(), is_ours);
    }
  }
  EXPECT_EQ(deploy::Succeed({.arguments = {list[0], "-6", "route", "show", "default"}}), "");
  EXPECT_EQ(witness_.Run({"ip", "-6", "route", "show", "default"}), "");
}

TEST_F(HostTest, TheMachinesFilesAndSettingsAreReadOnly) {
  const auto writable = [&](const std::string& path) {
    return victim_.Run({"findmnt", "--noheadings", "--output=VFS-OPTIONS", "--target", path})
               .find("ro,") == std::string::npos;
  };
  for (const char* path : {"/etc", "/usr", "/tmp", "/proc/sys/vm/swappiness"}) {
    EXPECT_FALSE(writable(path)) << path;
  }
  EXPECT_TRUE(writable("/proc/sys/net/ipv4/ip_forward"));
}

TEST_F(HostTest, ACrashedKubeletRefusesAndItsPodServes) {
  victim_.CrashKubelet();
  EXPECT_EQ(KubeletPort(), Port::kRefuses);
  EXPECT_TRUE(HeartbeatsStop());
  EXPECT_TRUE(PodServes());
  victim_.StartKubelet();
  AwaitHealth();
}

TEST_F(HostTest, AFrozenKubeletStillAcceptsConnections) {
  victim_.FreezeKubelet();
  EXPECT_TRUE(HeartbeatsStop());
  EXPECT_EQ(KubeletPort(), Port::kOpens);
  EXPECT_TRUE(PodServes());
  victim_.ThawKubelet();
  AwaitHealth();
}

TEST_F(HostTest, DropsOnlyTheChosenTraffic) {
  victim_.Drop(cluster_.ToApiServer());
  EXPECT_TRUE(HeartbeatsStop());
  EXPECT_GT(victim_.DroppedPackets(), 0);
  EXPECT_EQ(KubeletPort(), Port::kOpens);

  victim_.Drop(fmt::format("tcp dport {}", kKubeletPort));
  EXPECT_EQ(KubeletPort(), Port::kSilent);
  EXPECT_TRUE(PodServes());

  victim_.Drop("ip saddr " + witness_.address());
  EXPECT_FALSE(PodServes());
  victim_.Mend();
  AwaitHealth();
}

using SlowHostTest = HostTest;

TEST_F(SlowHostTest, AHungMachineAcceptsConnectionsAndAnUnpluggedOneIsSilent) {
  victim_.Hang();
  EXPECT_TRUE(HeartbeatsStop());
  EXPECT_EQ(KubeletPort(), Port::kOpens);
  EXPECT_FALSE(PodServes());
  victim_.Wake();
  AwaitHealth();

  victim_.Unplug();
  EXPECT_TRUE(HeartbeatsStop());
  EXPECT_EQ(KubeletPort(), Port::kSilent);
  EXPECT_FALSE(PodServes());
  EXPECT_TRUE(victim_.Get(web_.PodUrlOn(victim_)).ok());

  victim_.Hang();
  victim_.PowerOff();
  victim_.PowerOn();
  AwaitHealth();
}

TEST_F(HostTest, APowerCutIsSilentAndTheSameMachineBootsAnew) {
  const std::string boot_id = Identity("bootID");
  const std::string machine_id = Identity("machineID");
  victim_.PowerOff();
  EXPECT_EQ(KubeletPort(), Port::kSilent);
  EXPECT_FALSE(PodServes());
  EXPECT_TRUE(HeartbeatsStop());

  victim_.PowerOn();
  harness::WaitFor("a new boot ID", [&] { return Identity("bootID") != boot_id; });
  EXPECT_EQ(Identity("machineID"), machine_id);
  AwaitHealth();
}

}  // namespace
}  // namespace nlc::nodes
