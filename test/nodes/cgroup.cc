#include "test/nodes/cgroup.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>
#include <system_error>

#include "test/harness/error.h"
#include "test/harness/files.h"
#include "test/harness/wait.h"
#include "test/nodes/system.h"

namespace nlc::nodes {

std::vector<Hierarchy> HierarchiesOf(pid_t pid) {
  std::vector<Hierarchy> hierarchies;
  std::istringstream lines(harness::ReadFile(fmt::format("/proc/{}/cgroup", pid)));
  for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                           std::getline(lines, controllers, ':') &&
                                           std::getline(lines, group);) {
    const std::string root = "/sys/fs/cgroup/" + controllers.substr(controllers.find('=') + 1);
    if (controllers.empty() || !std::filesystem::exists(root + group)) continue;
    hierarchies.push_back({controllers, root, root + group});
  }
  return hierarchies;
}

void JoinCgroups(pid_t pid, const std::string& child) {
  for (const Hierarchy& hierarchy : HierarchiesOf(pid)) {
    WriteSetting(hierarchy.folder / child / "cgroup.procs", "0");
  }
}

bool TryRemoveCgroup(const std::filesystem::path& folder) {
  // runc freezes a container for a moment, and a frozen process does not die even of SIGKILL.
  std::ofstream(folder / "freezer.state", std::ios::in) << "THAWED";
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.is_directory(error)) TryRemoveCgroup(entry.path());
  }
  return rmdir(folder.c_str()) == 0 || !std::filesystem::exists(folder, error);
}

Cgroup::Cgroup(const std::string& name) {
  try {
    for (const Hierarchy& parent : HierarchiesOf(getpid())) {
      const std::filesystem::path folder = parent.folder / name;
      Check(mkdir(folder.c_str(), 0755), "create the cgroup " + folder.string());
      folders_.push_back(folder);
      // A new cpuset is empty, and admits no process.
      for (const char* setting : {"cpuset.cpus", "cpuset.mems"}) {
        const std::string inherited = harness::ReadFile(parent.folder / setting);
        if (!inherited.empty()) WriteSetting(folder / setting, inherited);
      }
    }
  } catch (...) {
    Remove();
    throw;
  }
}

void Cgroup::Remove() {
  harness::Eventually([this] {
    std::erase_if(folders_, TryRemoveCgroup);
    return folders_.empty();
  });
  for (const auto& folder : folders_) fmt::print(stderr, "cannot remove {}\n", folder.string());
}

Freeze::Freeze(const std::string& name) {
  for (const Hierarchy& parent : HierarchiesOf(getpid())) {
    if (parent.controllers == "freezer") state_ = parent.folder / name / "freezer.state";
  }
  if (state_.empty()) harness::Fail("this machine has no freezer cgroup");
  harness::WaitFor(name + " to freeze", [&] {
    WriteSetting(state_, "FROZEN");  // each write tries again the processes that were busy
    return harness::ReadFile(state_) == "FROZEN\n";
  });
}

Freeze::~Freeze() { std::ofstream(state_, std::ios::in) << "THAWED"; }

}  // namespace nlc::nodes
