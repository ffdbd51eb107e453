// A set of connections and the transfers on them: one libcurl multi handle on the event loop.
// libcurl cannot be told to avoid a connection, so the transport makes a new pool to stop using
// one.

#ifndef NLC_BASE_CURL_POOL_H_
#define NLC_BASE_CURL_POOL_H_

#include <curl/curl.h>

#include <cstddef>
#include <map>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/event_loop.h"
#include "base/scheduler.h"
#include "base/time.h"

namespace nlc {

class CurlPool {
 public:
  class Member {
   public:
    virtual ~Member() = default;
    // The transfer has ended and left the pool. This must not call the pool or destroy it.
    virtual void OnTransferDone(CURLcode result) = 0;
  };

  // Waking up costs more than reading an event. So with a positive `batch`, a socket that has been
  // drained is not polled for that long, unless a response is awaited or data is coming in bulk.
  CurlPool(EventLoop& loop, Duration batch);
  CurlPool(const CurlPool&) = delete;
  CurlPool& operator=(const CurlPool&) = delete;
  ~CurlPool();

  void Add(CURL* transfer, Member& member);
  void Remove(CURL* transfer);

  // Members report what libcurl hands them.
  void NoteAnswered(CURL* transfer) { unanswered_.erase(transfer); }
  void NoteReceived(size_t bytes) { received_ += bytes; }

  // Whether it has yet to open its first connection.
  bool unused() const { return unused_; }

 private:
  struct Socket {
    Socket(CurlPool& pool, int fd);
    void Listen();

    FdWatch::Events wanted;  // by libcurl
    FdWatch watch;
    Timer rest;
  };

  static int OnSocketChange(CURL* transfer, int fd, int what, void* pool, void* socket);
  static int OnTimerChange(CURLM* multi, long delay_ms, void* pool);  // NOLINT(google-runtime-int)

  void Act(int fd, FdWatch::Events events);
  void Serve(int fd, FdWatch::Events events);
  void EndRest(int fd);
  bool InBulk(size_t new_bytes);

  EventLoop& loop_;
  const Duration batch_;
  CURLM* const multi_;
  Timer timer_;
  std::map<int, Socket> sockets_;
  absl::flat_hash_map<CURL*, Member*> members_;
  absl::flat_hash_set<CURL*> unanswered_;
  bool unused_ = true;

  size_t received_ = 0;
  size_t window_bytes_ = 0;
  Instant window_end_ = kLongAgo;
  Instant bulk_until_ = kLongAgo;
};

}  // namespace nlc

#endif  // NLC_BASE_CURL_POOL_H_
