// Accepts the gRPC server's connections, on a thread of its own. gRPC's listener takes any number
// of them, and stops for good at the first accept() that finds no free descriptor.

#ifndef NLC_API_SERVER_ACCEPTOR_H_
#define NLC_API_SERVER_ACCEPTOR_H_

#include <sys/types.h>

#include <functional>
#include <map>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/listener.h"
#include "base/time.h"
#include "base/unique_fd.h"

namespace nlc::api {

class Acceptor {
 public:
  using Handler = std::function<void(const Listener&, UniqueFd connection)>;

  Acceptor(std::vector<Listener> listeners, int most_connections);

  void Start(Handler handler);
  // Once this returns, the handler is not called again.
  void Stop();

 private:
  void Work(const std::stop_token& stop, const Handler& handler);
  void Accept(const Listener& listener, const Handler& handler);
  // Counts the connection, unless there is no room for it.
  bool Admit(int descriptor);

  const std::vector<Listener> listeners_;
  const int most_connections_;
  // By descriptor. gRPC closes a connection without telling us, so only the inode shows whether a
  // descriptor is still that connection.
  std::map<int, ino_t> inodes_;
  Instant counted_at_ = kLongAgo;
  std::jthread thread_;
};

}  // namespace nlc::api

#endif  // NLC_API_SERVER_ACCEPTOR_H_
