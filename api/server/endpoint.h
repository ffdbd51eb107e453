#ifndef NLC_API_SERVER_ENDPOINT_H_
#define NLC_API_SERVER_ENDPOINT_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "api/server/options.h"
#include "base/listener.h"

namespace nlc::api {

// Where the server listens.
struct Endpoint {
  std::string socket_path;  // if empty, a host and a port
  std::string host;         // an IPv6 address is in brackets
  int port = 0;

  std::string ToString() const;
};

// Nothing if the server is off. It refuses options that contradict each other, or that would open
// the API to the network by accident.
absl::StatusOr<std::optional<Endpoint>> ChooseEndpoint(const ServerOptions& options);

// One listener, or two for "localhost" on a machine with IPv6. They have the same port. It replaces
// a Unix socket that nobody listens on.
absl::StatusOr<std::vector<Listener>> ListenOn(const Endpoint& endpoint);

}  // namespace nlc::api

#endif  // NLC_API_SERVER_ENDPOINT_H_
