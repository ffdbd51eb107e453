// A validating admission webhook on loopback, which the real API server calls. It fails closed, and
// sees only the controllers' writes, so kubelets and the test itself are not disturbed.
//
//   const Webhook webhook(cluster, {.resources = {"pods"}, .name_prefix = "db-"}, {.code = 403});

#ifndef NLC_TEST_HARNESS_WEBHOOK_H_
#define NLC_TEST_HARNESS_WEBHOOK_H_

#include <cstddef>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/time.h"
#include "test/harness/certificates.h"
#include "test/harness/client.h"
#include "test/harness/control_plane.h"
#include "test/harness/socket.h"
#include "test/harness/tls_stream.h"

namespace nlc::harness {

struct WebhookScope {
  // Of the core group. "pods" covers a deletion, and "pods/status" a change of condition.
  std::vector<std::string> resources;
  std::string name_prefix;
  std::string condition = "true";  // in CEL, where `object` is what would be stored
};

struct WebhookBehaviour {
  bool down = false;    // it refuses connections
  Duration delay = 0s;  // the API server waits for 30s at most
  // Unless the code is zero, it denies the write with this Status.
  int code = 0;
  std::string reason;
  std::string message = "denied by the test";
};

inline const WebhookBehaviour kWebhookDown = {.down = true};
inline const WebhookBehaviour kWebhookHangs = {.delay = 24h};

// Thread-safe. The API server has begun to call it when the constructor returns, and has ceased to
// when the destructor does.
class Webhook {
 public:
  Webhook(ControlPlane& cluster, const WebhookScope& scope, WebhookBehaviour behaviour);
  ~Webhook();

  // How many writes it has been asked about, and of how many objects. None, if it is down.
  std::size_t calls() const;
  std::size_t objects() const;

 private:
  Json Configuration(const WebhookScope& scope, const std::string& ca_file) const;
  bool InEffect() const;
  void Accept(const std::stop_token& stop);
  // Returns whether the connection can take another request.
  bool Review(TlsStream& stream, const std::stop_token& stop);

  const Client& admin_;
  const WebhookBehaviour behaviour_;
  const KeyPair identity_;
  const Socket listener_ = Socket::Listen();
  const std::string name_;
  mutable Mutex mutex_;
  std::size_t calls_ ABSL_GUARDED_BY(mutex_) = 0;
  std::set<std::string> objects_ ABSL_GUARDED_BY(mutex_);
  std::jthread acceptor_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_WEBHOOK_H_
