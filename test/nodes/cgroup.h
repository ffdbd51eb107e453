// Control groups of our own, below those that this process is in. Version 1 only: in version 2,
// a child has no controllers until its parent's settings are changed.

#ifndef NLC_TEST_NODES_CGROUP_H_
#define NLC_TEST_NODES_CGROUP_H_

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace nlc::nodes {

struct Hierarchy {
  std::string controllers;       // as /proc/self/cgroup has them: "cpu,cpuacct", "name=systemd"
  std::string mount_point;       // where a distribution puts it
  std::filesystem::path folder;  // of the process's own group
};

// The mounted hierarchies of version 1.
std::vector<Hierarchy> HierarchiesOf(pid_t pid);

// Moves this process into the groups that `pid` is in, or into their children of that name.
void JoinCgroups(pid_t pid, const std::string& child = "");

// Removes a group, and all below it, unless a process is still there. Returns whether it is gone.
bool TryRemoveCgroup(const std::filesystem::path& folder);

// A group of that name in every hierarchy.
class Cgroup {
 public:
  explicit Cgroup(const std::string& name);
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  // Waits for its processes to end, so kill them first.
  ~Cgroup() { Remove(); }

 private:
  void Remove();

  std::vector<std::filesystem::path> folders_;
};

// While it exists, no process runs in the Cgroup of that name, or below it.
class Freeze {
 public:
  explicit Freeze(const std::string& name);
  Freeze(const Freeze&) = delete;
  Freeze& operator=(const Freeze&) = delete;
  ~Freeze();

 private:
  std::filesystem::path state_;
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_CGROUP_H_
