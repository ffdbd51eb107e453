// The kinds of random scenario.

#ifndef NLC_TEST_SIM_FAMILY_H_
#define NLC_TEST_SIM_FAMILY_H_

#include <array>
#include <cstdint>
#include <string_view>

namespace nlc::sim {

enum class Family : uint8_t {
  kCore,       // any timers, and every fault of the API server, without probes
  kProbes,     // machines and wires fail
  kCompanion,  // beside the built-in controller
  kFailover,   // with the controls that hurry or pause evictions
  kFencing,    // with fence agents, and our own proof of power-off
};
inline constexpr auto kFamilyNames =
    std::to_array<std::string_view>({"core", "probes", "companion", "failover", "fencing"});

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_FAMILY_H_
