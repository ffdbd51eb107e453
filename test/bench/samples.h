// Encoded objects of the size that production clusters hold: mostly fields that we skip.

#ifndef NLC_TEST_BENCH_SAMPLES_H_
#define NLC_TEST_BENCH_SAMPLES_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace nlc::bench {

inline constexpr int kPodsPerNode = 30;
inline constexpr int kZones = 3;

std::string NodeName(int node);

struct NodeState {
  bool unknown = false;
  bool no_schedule = false;
  bool no_execute = false;
};

std::string EncodeNode(int node, int64_t version, NodeState state = {});
// `renewed` is any number that changes with each heartbeat.
std::string EncodeLease(int node, int64_t version, int64_t renewed);
std::string EncodePod(int pod, int64_t version, bool ready = true,
                      int pods_per_node = kPodsPerNode);

std::string Enveloped(std::string_view object);
std::string ModifiedFrame(std::string_view object);

}  // namespace nlc::bench

#endif  // NLC_TEST_BENCH_SAMPLES_H_
