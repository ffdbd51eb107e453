// Runs a host with one pod for a few minutes, for the tests of cleaning up to interrupt.

#include <fmt/format.h>

#include <cstdio>

#include "test/harness/wait.h"
#include "test/nodes/cluster.h"
#include "test/nodes/sandbox.h"
#include "test/nodes/web_service.h"

int main() {
  return nlc::nodes::RunInSandbox([] {
    nlc::nodes::Cluster cluster({});
    const nlc::nodes::WebService web(cluster, "web", 1);
    fmt::print("serving\n");
    std::fflush(stdout);
    nlc::harness::SleepFor(nlc::nodes::kPodPatience);
    return 0;
  });
}
