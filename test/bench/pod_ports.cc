#include "test/bench/pod_ports.h"

#include <list>
#include <optional>
#include <string>
#include <utility>

#include "base/time.h"
#include "test/harness/http_server.h"

namespace nlc::harness {

PodPorts::PodPorts(int status)
    : thread_([this, status](const std::stop_token& stop) { Serve(status, stop); }) {}

void PodPorts::Serve(int status, const std::stop_token& stop) {
  const std::string response = WholeResponse({.code = status});
  std::list<Socket> waiting;
  while (!stop.stop_requested()) {
    if (std::optional<Socket> next = listener_.Accept(waiting.empty() ? 100ms : 5ms)) {
      ++connections_;
      waiting.push_back(*std::move(next));
    }
    // A probe closes its connection without a request.
    waiting.remove_if([&](const Socket& client) {
      std::string request;
      if (!client.Receive(request, 0s)) return true;
      if (!request.empty()) client.Send(response);
      return !request.empty();
    });
  }
}

}  // namespace nlc::harness
