// Keeps a program that starts real nodes apart from the machine. It runs as four processes:
//
//   the caller   waits, and passes Ctrl-C on
//   a janitor    owns the cgroups, and outlives a caller that is killed in order to remove them
//   process 1    of the new namespaces; when it ends, the kernel kills all that is in them
//   the body

#ifndef NLC_TEST_NODES_SANDBOX_H_
#define NLC_TEST_NODES_SANDBOX_H_

#include <functional>
#include <string_view>

namespace nlc::nodes {

// Files in memory, which only the sandbox sees. Every TempDir is in here.
inline constexpr std::string_view kScratch = "/dev/shm";

// The sandbox's cgroups are named this, and then the janitor's process ID.
inline constexpr std::string_view kCgroupPrefix = "nlc-nodes-";

// Runs `body` with processes, mounts, cgroups and an empty network of its own, and returns its exit
// code. Where that cannot be done, it says why and fails. Call it before starting any thread.
int RunInSandbox(const std::function<int()>& body);

// Throws outside a sandbox, where the network and the cgroups would be the machine's.
void RequireSandbox();

// Removes the empty cgroups of sandboxes whose janitor was itself killed.
void SweepAbandonedCgroups();

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_SANDBOX_H_
