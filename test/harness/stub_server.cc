#include "test/harness/stub_server.h"

#include <utility>

#include "test/harness/http_server.h"
#include "test/harness/tls_stream.h"

namespace nlc::harness {

StubServer::StubServer(const std::string& address, std::optional<KeyPair> identity)
    : listener_(Socket::Listen(address)),
      identity_(std::move(identity)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void StubServer::Answer(Response response) {
  const MutexLock lock(mutex_);
  response_ = std::move(response);
}

std::vector<std::string> StubServer::requests() const {
  const MutexLock lock(mutex_);
  return requests_;
}

template <typename Stream>
void StubServer::Serve(Stream stream, const std::stop_token& stop) {
  std::string request;
  while (request.find("\r\n\r\n") == std::string::npos) {
    if (stop.stop_requested() || !stream.Receive(request, 20ms)) return;
  }
  const MutexLock lock(mutex_);
  requests_.push_back(request);
  stream.Send(WholeResponse(response_));
}

void StubServer::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::optional<Socket> peer = listener_.Accept(20ms);
    if (!peer) continue;
    identity_ ? Serve(TlsStream(*std::move(peer), *identity_), stop)
              : Serve(*std::move(peer), stop);
  }
}

}  // namespace nlc::harness
