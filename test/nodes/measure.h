// What the tests of timing wait for, and how they report a time.

#ifndef NLC_TEST_NODES_MEASURE_H_
#define NLC_TEST_NODES_MEASURE_H_

#include <fmt/format.h>

#include <cstdio>
#include <string>
#include <string_view>

#include "base/time.h"

namespace nlc::nodes {

// Facts of a node, for harness::Observer.
inline constexpr std::string_view kUnknown = "Ready=Unknown";
inline constexpr std::string_view kProof = "node.cloudprovider.kubernetes.io/shutdown:NoSchedule";
inline constexpr std::string_view kFence = "node.kubernetes.io/out-of-service:NoExecute";
inline constexpr std::string_view kPodNetworkDown = "PodNetworkDown=True";
inline constexpr std::string_view kPodNetworkTaint =
    "node-lifecycle-controller/pod-network-down:NoSchedule";

inline constexpr Duration kHeartbeat = 10400ms;  // the longest gap between a kubelet's renewals

// Of a protobuf Duration, such as "12.500s".
inline double SecondsIn(const std::string& duration) { return std::stod(duration); }

// Prints the time, and returns it in seconds for a check.
inline double Measured(std::string_view what, Duration time) {
  fmt::print("[ MEASURED ] {}: {:.1f} s\n", what, ToSeconds(time));
  std::fflush(stdout);
  return ToSeconds(time);
}

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_MEASURE_H_
