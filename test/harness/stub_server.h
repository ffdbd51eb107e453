// Stands in for a pod's program: it gives every HTTP request the same answer.

#ifndef NLC_TEST_HARNESS_STUB_SERVER_H_
#define NLC_TEST_HARNESS_STUB_SERVER_H_

#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "test/harness/certificates.h"
#include "test/harness/client.h"
#include "test/harness/socket.h"

namespace nlc::harness {

// Thread-safe. It serves one connection at a time, and answers 200 until told otherwise.
class StubServer {
 public:
  // With an identity, it speaks TLS.
  explicit StubServer(const std::string& address, std::optional<KeyPair> identity = std::nullopt);

  int port() const { return listener_.port(); }
  void Answer(Response response);
  // Byte for byte.
  std::vector<std::string> requests() const;

 private:
  void Run(const std::stop_token& stop);
  template <typename Stream>
  void Serve(Stream stream, const std::stop_token& stop);

  const Socket listener_;
  const std::optional<KeyPair> identity_;
  mutable Mutex mutex_;
  Response response_ ABSL_GUARDED_BY(mutex_) = {.code = 200};
  std::vector<std::string> requests_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_STUB_SERVER_H_
