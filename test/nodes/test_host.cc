// The part of a Host that must run in a process of its own.
//
//   test_host boot NAME DISK      makes the host's namespaces, and is its process 1
//   test_host run PID PROGRAM...  runs a program on the host whose process 1 that is

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "test/harness/error.h"
#include "test/harness/files.h"
#include "test/harness/wait.h"
#include "test/nodes/cgroup.h"
#include "test/nodes/sandbox.h"
#include "test/nodes/system.h"

namespace nlc::nodes {
namespace {

constexpr int kHostNamespaces =
    CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWUTS;

void BindMount(const std::string& source, const std::string& target) {
  Check(mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr), "mount " + target);
}

void SetMountAttributes(const std::string& path, unsigned int flags, mount_attr attributes) {
  Check(mount_setattr(AT_FDCWD, path.c_str(), flags, &attributes, sizeof attributes),
        "change the mount " + path);
}

// Shows the host other content in one of the machine's files.
void Cover(const std::string& path, const std::string& content) {
  if (!std::filesystem::exists(path)) return;
  const std::string cover = "/run/covers" + path;
  std::filesystem::create_directories(std::filesystem::path(cover).parent_path());
  harness::WriteFile(cover, content);
  BindMount(cover, path);
}

// Of the machine's files, the host may write none.
void MountDisk(const std::string& disk) {
  SetMountAttributes("/", AT_RECURSIVE, {.attr_set = MOUNT_ATTR_RDONLY});
  SetMountAttributes(std::string(kScratch), 0, {.attr_clr = MOUNT_ATTR_RDONLY});
  for (const char* folder : {"/var/lib", "/var/log"}) {
    std::filesystem::create_directories(disk + folder);
    BindMount(disk + folder, folder);
  }
  MountFilesystem("tmpfs", "/run");
  Cover("/etc/machine-id", harness::ReadFile(disk + "/machine-id"));
}

// Of the kernel's settings, it may change only those of its own network.
void MountKernelFiles(const std::vector<Hierarchy>& hierarchies) {
  MountFilesystem("proc", "/proc");
  BindMount("/proc/sys", "/proc/sys");
  BindMount("/proc/sys/net", "/proc/sys/net");
  SetMountAttributes("/proc/sys", 0, {.attr_set = MOUNT_ATTR_RDONLY});
  // A kubelet refuses to start unless it finds these values or can set them.
  Cover("/proc/sys/kernel/keys/root_maxbytes", "25000000");
  Cover("/proc/sys/kernel/keys/root_maxkeys", "1000000");
  Cover("/proc/sys/kernel/panic", "10");
  Cover("/proc/sys/kernel/panic_on_oops", "1");
  Cover("/proc/sys/vm/overcommit_memory", "1");
  Cover("/proc/sys/vm/panic_on_oom", "0");
  Cover("/proc/sys/kernel/random/boot_id", harness::ReadFile("/proc/sys/kernel/random/uuid"));
  BindMount("/dev/null", "/dev/kmsg");

  Check(mount("sysfs", "/sys", "sysfs", MS_RDONLY, nullptr), "mount /sys");
  MountFilesystem("tmpfs", "/sys/fs/cgroup");
  // In the new cgroup namespace, these show the host's own groups as the roots.
  for (const Hierarchy& hierarchy : hierarchies) {
    const bool named = hierarchy.controllers.starts_with("name=");
    MountFilesystem("cgroup", hierarchy.mount_point,
                    (named ? "none," : "") + hierarchy.controllers);
  }
}

int BootHost(const std::string& name, const std::string& disk) {
  JoinCgroups(getpid(), name);
  const std::vector<Hierarchy> hierarchies = HierarchiesOf(getpid());
  Check(unshare(CLONE_NEWPID), "create a PID namespace");
  return Supervise(SIGKILL, [&] {
    Unshare(kHostNamespaces);
    Check(sethostname(name.data(), name.size()), "set the host's name");
    MountDisk(disk);
    MountKernelFiles(hierarchies);
    // containerd's shims must see the volumes that the kubelet mounts.
    SetMountAttributes("/", AT_RECURSIVE, {.propagation = MS_SHARED});
    fmt::print("booted\n");
    // Process 1 inherits every orphan, and has to reap them.
    return Supervise(SIGKILL, [] { return pause(); });
  });
}

int RunOnHost(pid_t init, char** command) {
  JoinCgroups(init);
  const UniqueFd host = OpenProcess(init);
  Check(setns(host.get(), CLONE_NEWPID), "enter the host");
  return Supervise(SIGKILL, [&] {
    Check(setns(host.get(), kHostNamespaces), "enter the host");
    UnblockSignals();
    Check(execv(command[0], command), fmt::format("run {}", command[0]));
    return 1;
  });
}

}  // namespace
}  // namespace nlc::nodes

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  int code = 0;
  const int failed = nlc::harness::RunInterruptibly([&] {
    if (words.size() == 3 && words[0] == "boot") {
      code = nlc::nodes::BootHost(words[1], words[2]);
    } else if (words.size() >= 3 && words[0] == "run") {
      code = nlc::nodes::RunOnHost(std::stoi(words[1]), argv + 3);
    } else {
      nlc::harness::Fail("this program is for the tests in test/nodes to run");
    }
  });
  return failed != 0 ? failed : code;
}
