#ifndef NLC_METRICS_LISTENER_H_
#define NLC_METRICS_LISTENER_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "base/unique_fd.h"

namespace nlc::metrics {

struct Listener {
  UniqueFd socket;  // non-blocking
  int port = 0;
};

// Listens on HOST:PORT or [IPV6]:PORT, or with :PORT on every IPv4 and IPv6 address.
absl::StatusOr<Listener> Listen(std::string_view address);

}  // namespace nlc::metrics

#endif  // NLC_METRICS_LISTENER_H_
