#include "test/nodes/sandbox.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "test/harness/error.h"
#include "test/nodes/cgroup.h"
#include "test/nodes/system.h"

namespace nlc::nodes {
namespace {

bool in_sandbox = false;

void RequireSuitableMachine() {
  if (geteuid() != 0) harness::Fail("real nodes need root, to create namespaces and cgroups");
  const auto has_memory = [](const Hierarchy& one) { return one.controllers == "memory"; };
  if (std::ranges::none_of(HierarchiesOf(getpid()), has_memory)) {
    harness::Fail(
        "real nodes need cgroup v1 under /sys/fs/cgroup. Use a virtual machine that boots with "
        "systemd.unified_cgroup_hierarchy=0");
  }
}

int RunAsInit(const std::string& cgroup, const std::function<int()>& body) {
  Unshare(CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS);
  MountFilesystem("proc", "/proc");
  JoinCgroups(getpid(), cgroup);
  const std::string scratch(kScratch);
  MountFilesystem("tmpfs", scratch);
  setenv("TMPDIR", scratch.c_str(), /*overwrite=*/1);
  in_sandbox = true;
  return Supervise(SIGKILL, [&] {
    UnblockSignals();
    return body();
  });
}

int RunAsJanitor(const std::function<int()>& body) {
  setsid();  // so that a signal to the caller's whole process group misses it
  RequireSuitableMachine();
  SweepAbandonedCgroups();
  const std::string name = fmt::format("{}{}", kCgroupPrefix, getpid());
  int code = 0;
  {
    const Cgroup cgroup(name);
    Check(unshare(CLONE_NEWPID), "create a PID namespace");
    code = Supervise(SIGKILL, [&] { return RunAsInit(name, body); });
  }
  wait(nullptr);
  return code;
}

}  // namespace

int RunInSandbox(const std::function<int()>& body) {
  return Supervise(SIGTERM, [&] { return RunAsJanitor(body); });
}

void RequireSandbox() {
  if (!in_sandbox) harness::Fail("real nodes may be started only within RunInSandbox");
}

void SweepAbandonedCgroups() {
  for (const Hierarchy& hierarchy : HierarchiesOf(getpid())) {
    for (const auto& entry : std::filesystem::directory_iterator(hierarchy.folder)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with(kCgroupPrefix)) continue;
      const std::string janitor = name.substr(kCgroupPrefix.size());
      if (janitor == std::to_string(getpid()) || !std::filesystem::exists("/proc/" + janitor)) {
        TryRemoveCgroup(entry.path());
      }
    }
  }
}

}  // namespace nlc::nodes
