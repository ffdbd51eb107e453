// The server's side of a TLS connection.

#ifndef NLC_TEST_HARNESS_TLS_STREAM_H_
#define NLC_TEST_HARNESS_TLS_STREAM_H_

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/time.h"
#include "test/harness/certificates.h"
#include "test/harness/socket.h"

namespace nlc::harness {

class TlsStream {
 public:
  TlsStream(Socket socket, const KeyPair& identity);

  // As Socket's. The handshake takes place within the first calls of Receive.
  bool Receive(std::string& buffer, Duration timeout);
  bool Send(std::string_view bytes);

 private:
  bool Flush();

  Socket socket_;
  // It reads and writes memory. On the socket itself it could block, or raise SIGPIPE.
  std::unique_ptr<SSL, void (*)(SSL*)> session_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_TLS_STREAM_H_
