// The system calls that make and end namespaces. Those that fork are for single-threaded programs.

#ifndef NLC_TEST_NODES_SYSTEM_H_
#define NLC_TEST_NODES_SYSTEM_H_

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"

namespace nlc::nodes {

// Throws "cannot <what>: <errno's text>" if the result of a system call is negative.
void Check(std::int64_t result, std::string_view what);

// Writes in place, as the files of /proc and /sys need.
void WriteSetting(const std::string& path, std::string_view value);

// Creates `target` if it is missing.
void MountFilesystem(const std::string& type, const std::string& target,
                     const std::string& options = "");

// Moves into a mount namespace from which no mount spreads, and makes the others that `flags` name.
void Unshare(int flags);

UniqueFd OpenProcess(pid_t pid);

struct ProcessEntry {
  pid_t pid = 0;
  pid_t parent = 0;
  char state = 0;  // as ps shows it: 'Z' has ended, and is not yet reaped
  std::string name;
};

// All that this PID namespace can see.
std::vector<ProcessEntry> ListProcesses();
// The one child of `parent`, as soon as it has one.
pid_t AwaitChild(pid_t parent);

// Runs `body` in a child, reaps orphans meanwhile, and returns its exit code. The child is sent
// `farewell` when this process dies or is asked to stop; after a SIGKILL it is not waited for.
// Requests to stop stay blocked in the child, so that it can set up and clean up undisturbed.
int Supervise(int farewell, const std::function<int()>& body);
void UnblockSignals();

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_SYSTEM_H_
