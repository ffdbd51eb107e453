// The readiness checks that speak HTTP: httpGet, and grpc, which is a call of the health service.

#ifndef NLC_PROBES_HTTP_CHECK_H_
#define NLC_PROBES_HTTP_CHECK_H_

#include <functional>
#include <memory>

#include "base/curl_pool.h"
#include "base/event_loop.h"
#include "base/unique_fd.h"
#include "probes/network.h"

namespace nlc::probes {

class HttpChecks {
 public:
  // May return an invalid descriptor, which fails the check.
  using OpenSocket = std::function<UniqueFd(int family)>;

  HttpChecks(EventLoop& loop, OpenSocket open_socket);

  // As Network::Check.
  std::unique_ptr<Connection> Start(const IpAddress& address, const kube::ReadinessCheck& check,
                                    std::function<void(bool passed)> on_done);

 private:
  class Transfer;

  EventLoop& loop_;
  const OpenSocket open_socket_;
  CurlPool pool_;
};

}  // namespace nlc::probes

#endif  // NLC_PROBES_HTTP_CHECK_H_
