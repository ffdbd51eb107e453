// The limits that protect the process from the clients of its own ports: the count and the log of
// clients that were turned away, and the ports' shares of the file descriptors. Thread-safe.

#ifndef NLC_BASE_SHEDDING_H_
#define NLC_BASE_SHEDDING_H_

#include <array>
#include <cstdint>
#include <string_view>

namespace nlc {

// Why a client was refused, cut off or kept waiting. docs/reference/metrics.md explains each.
enum class ShedReason : uint8_t {
  kGrpcConnections,
  kGrpcDescriptors,
  kGrpcClogged,  // never counted, but its series is a released name
  kGrpcBacklog,
  kGrpcUnread,
  kWatchLimit,
  kWatchLag,
  kWatchStalled,  // likewise
  kWatchSlowed,
  kHttpConnections,
  kHttpScrapes,
};
inline constexpr std::array<std::string_view, 11> kShedReasonNames = {
    "grpc_connections", "grpc_descriptors", "grpc_clogged", "grpc_backlog",
    "grpc_unread",      "watch_limit",      "watch_lag",    "watch_stalled",
    "watch_slowed",     "http_connections", "http_scrapes"};

// Counts one client, and logs at most a line in ten seconds for each reason.
void NoteShed(ShedReason reason);
uint64_t ShedCount(ShedReason reason);

// Half of the descriptors, or 1,024 if that is less, are kept from probes and gRPC. The
// clients of the HTTP port get a quarter of those, and those of gRPC an eighth if probes have
// left them no others. The rest is for the API server and files.
struct DescriptorShares {
  static DescriptorShares Now();

  int ceiling;  // the descriptor of a gRPC connection or a probe is below this
  int http_connections;
  int spare_grpc_connections;  // while it has fewer, gRPC may go above the ceiling
};

}  // namespace nlc

#endif  // NLC_BASE_SHEDDING_H_
