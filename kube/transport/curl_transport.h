// The real Transport: HTTP/2 over verified TLS where the server offers it, and HTTP/1.1 otherwise.

#ifndef NLC_KUBE_TRANSPORT_CURL_TRANSPORT_H_
#define NLC_KUBE_TRANSPORT_CURL_TRANSPORT_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/event_loop.h"
#include "base/time.h"
#include "kube/client/transport.h"
#include "kube/config/connection_config.h"

namespace nlc::kube {

struct TransportOptions {
  std::string user_agent;

  // How long a stream's data may wait so that it can be read together with more. Zero is at once.
  Duration stream_batch = 0s;
};

// Call it before other threads start. The transport must outlive its Exchanges.
absl::StatusOr<std::unique_ptr<Transport>> MakeCurlTransport(EventLoop& loop,
                                                             ConnectionConfig config,
                                                             TransportOptions options);

}  // namespace nlc::kube

#endif  // NLC_KUBE_TRANSPORT_CURL_TRANSPORT_H_
