// Nothing outlives a run, however it ends. The run is idle_cluster, in a sandbox within ours, so
// every process and cgroup that we can see is either ours or its.

#include "test/nodes/sandbox.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "test/deploy/release.h"
#include "test/harness/files.h"
#include "test/harness/process.h"
#include "test/harness/wait.h"
#include "test/nodes/cgroup.h"
#include "test/nodes/cluster.h"
#include "test/nodes/system.h"

namespace nlc::nodes {
namespace {

using Traces = std::set<std::string>;

Traces ProcessNames() {
  Traces names;
  for (const ProcessEntry& process : ListProcesses()) {
    if (process.state != 'Z') names.insert(process.name);
  }
  return names;
}

Traces CgroupsBelowOurs() {
  Traces groups;
  for (const Hierarchy& hierarchy : HierarchiesOf(getpid())) {
    for (const auto& entry : std::filesystem::directory_iterator(hierarchy.folder)) {
      if (entry.is_directory()) groups.insert(entry.path());
    }
  }
  return groups;
}

// All that a kubelet, containerd or kube-proxy would change if it ran on the machine itself.
Traces MachineState() {
  Traces state = {harness::ReadFile("/proc/self/mountinfo"),
                  deploy::Succeed({.arguments = {harness::FindProgram("ip"), "-brief", "link"}}),
                  deploy::Succeed({.arguments = {harness::FindProgram("nft"), "list ruleset"}})};
  for (const std::string setting :
       {"kernel/hostname", "kernel/panic", "kernel/panic_on_oops", "kernel/random/boot_id",
        "net/ipv4/ip_forward", "net/netfilter/nf_conntrack_max", "vm/overcommit_memory"}) {
    state.insert(setting + "=" + harness::ReadFile("/proc/sys/" + setting));
  }
  for (const char* path : {"/etc/cni", "/opt/containerd", "/run/containerd", "/run/netns",
                           "/usr/libexec/kubernetes", "/var/lib/cni", "/var/lib/containerd",
                           "/var/lib/kubelet", "/var/log/containers", "/var/log/pods"}) {
    if (std::filesystem::exists(path)) state.insert(path);
  }
  return state;
}

Traces ScratchFiles() {
  Traces files;
  for (const auto& entry : std::filesystem::directory_iterator(kScratch)) {
    files.insert(entry.path());
  }
  return files;
}

class CleanUpTest : public testing::Test {
 protected:
  void SetUp() override {
    run_.emplace(harness::Command{.arguments = {harness::BuiltProgram("idle_cluster")}});
    const auto serves = [&] {
      run_->RequireRunning();
      return !run_->Output().empty();
    };
    harness::WaitFor("the cluster", serves, 2 * kPodPatience);
    ASSERT_THAT(ProcessNames(), testing::IsSupersetOf({"etcd", "kube-apiserver", "containerd",
                                                       "kubelet", "kube-proxy", "busybox"}));
    ASSERT_NE(CgroupsBelowOurs(), cgroups_);
    EXPECT_EQ(MachineState(), machine_);
  }

  void AwaitNoProcesses() const {
    harness::Eventually([&] { return ProcessNames() == processes_; });
    EXPECT_EQ(ProcessNames(), processes_);
  }

  void ExpectNothingLeft() {
    EXPECT_EQ(ProcessNames(), processes_);
    EXPECT_EQ(CgroupsBelowOurs(), cgroups_);
    EXPECT_EQ(MachineState(), machine_);
    run_.reset();
    EXPECT_EQ(ScratchFiles(), files_);
  }

  const Traces machine_ = MachineState();
  const Traces processes_ = ProcessNames();
  const Traces cgroups_ = CgroupsBelowOurs();
  const Traces files_ = ScratchFiles();
  std::optional<harness::Process> run_;
};

using SlowCleanUpTest = CleanUpTest;

TEST_F(CleanUpTest, NothingOutlivesSigkill) {
  kill(-run_->pid(), SIGKILL);
  EXPECT_EQ(run_->Wait(), 128 + SIGKILL);
  AwaitNoProcesses();
  ExpectNothingLeft();
}

TEST_F(SlowCleanUpTest, CtrlCReturnsOnceAllHasGone) {
  kill(-run_->pid(), SIGINT);
  EXPECT_EQ(run_->Wait(), 128 + SIGINT);
  ExpectNothingLeft();
}

// As CTest does when a test runs out of time.
TEST_F(SlowCleanUpTest, KillingTheJanitorLeavesOnlyEmptyCgroupsForTheNextRun) {
  kill(AwaitChild(run_->pid()), SIGKILL);
  run_->Wait();
  AwaitNoProcesses();
  EXPECT_NE(CgroupsBelowOurs(), cgroups_);
  SweepAbandonedCgroups();
  ExpectNothingLeft();
}

TEST(UnsuitableMachineTest, SaysThatItNeedsRoot) {
  // From a descriptor, as the checkout may be closed to other users.
  const harness::CommandResult result =
      harness::RunCommand({.arguments = {harness::FindProgram("bash"), "-c",
                                         "exec setpriv --reuid=65534 /proc/self/fd/3 3<$0",
                                         harness::BuiltProgram("idle_cluster")}});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.errors, testing::HasSubstr("need root"));
}

TEST(UnsuitableMachineTest, SaysThatItNeedsCgroupV1) {
  const harness::CommandResult result =
      harness::RunCommand({.arguments = {harness::FindProgram("unshare"), "--mount", "sh", "-c",
                                         "mount -t tmpfs tmpfs /sys/fs/cgroup && exec $0",
                                         harness::BuiltProgram("idle_cluster")}});
  EXPECT_EQ(result.exit_code, 1);
  EXPECT_THAT(result.errors, testing::HasSubstr("need cgroup v1"));
}

}  // namespace
}  // namespace nlc::nodes
