#include "base/curl_pool.h"

#include <poll.h>

#include <chrono>

namespace nlc {
namespace {

// Reading a batch yields to the loop at either limit, and goes on in its next turn.
constexpr size_t kMaxBytesPerTurn = size_t{256} << 10U;
constexpr int kMaxReadsPerTurn = 1024;

// More than this in one batch period nears a socket's smallest window, and would stall the sender.
constexpr size_t kBulkBytes = size_t{48} << 10U;

bool IsReadable(int fd) {
  pollfd request{.fd = fd, .events = POLLIN};
  return poll(&request, 1, 0) > 0;
}

}  // namespace

CurlPool::Socket::Socket(CurlPool& pool, int fd)
    : watch(pool.loop_, fd, {}, [&pool, fd](FdWatch::Events events) { pool.Serve(fd, events); }),
      rest(pool.loop_, [&pool, fd] { pool.EndRest(fd); }) {}

void CurlPool::Socket::Listen() {
  rest.Disarm();
  watch.Want(wanted);
}

CurlPool::CurlPool(EventLoop& loop, Duration batch)
    : loop_(loop),
      batch_(batch),
      multi_(curl_multi_init()),
      timer_(loop, [this] { Act(CURL_SOCKET_TIMEOUT, {}); }) {
  curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, OnSocketChange);
  curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_, CURLMOPT_TIMERFUNCTION, OnTimerChange);
  curl_multi_setopt(multi_, CURLMOPT_TIMERDATA, this);
}

CurlPool::~CurlPool() { curl_multi_cleanup(multi_); }

void CurlPool::Add(CURL* transfer, Member& member) {
  members_[transfer] = &member;
  unanswered_.insert(transfer);
  curl_multi_add_handle(multi_, transfer);
  for (auto& [fd, socket] : sockets_) socket.Listen();
}

void CurlPool::Remove(CURL* transfer) {
  if (members_.erase(transfer) == 0) return;
  unanswered_.erase(transfer);
  curl_multi_remove_handle(multi_, transfer);
}

int CurlPool::OnSocketChange(CURL* /*transfer*/, int fd, int what, void* pool, void* /*socket*/) {
  CurlPool& self = *static_cast<CurlPool*>(pool);
  if (what == CURL_POLL_REMOVE) {
    self.sockets_.erase(fd);
    return 0;
  }
  Socket& socket = self.sockets_.try_emplace(fd, self, fd).first->second;
  socket.wanted = {.read = what == CURL_POLL_IN || what == CURL_POLL_INOUT,
                   .write = what == CURL_POLL_OUT || what == CURL_POLL_INOUT};
  socket.Listen();
  return 0;
}

// NOLINTNEXTLINE(google-runtime-int)
int CurlPool::OnTimerChange(CURLM* /*multi*/, long delay_ms, void* pool) {
  Timer& timer = static_cast<CurlPool*>(pool)->timer_;
  if (delay_ms < 0) {
    timer.Disarm();
  } else {
    timer.ArmIn(std::chrono::milliseconds(delay_ms));
  }
  return 0;
}

void CurlPool::Act(int fd, FdWatch::Events events) {
  unused_ = false;
  int count = 0;
  curl_multi_socket_action(
      multi_, fd, (events.read ? CURL_CSELECT_IN : 0) | (events.write ? CURL_CSELECT_OUT : 0),
      &count);
  while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
    const CURLcode result = message->data.result;
    Member* member = members_.at(message->easy_handle);
    Remove(message->easy_handle);
    member->OnTransferDone(result);
  }
}

void CurlPool::Serve(int fd, FdWatch::Events events) {
  const size_t before = received_;
  Act(fd, events);
  if (batch_ <= 0s) return;

  // libcurl reads one TLS record a call, and each event comes in a record of its own.
  bool dry = false;
  for (int reads = 1; reads < kMaxReadsPerTurn && received_ - before < kMaxBytesPerTurn; ++reads) {
    dry = !sockets_.contains(fd) || !IsReadable(fd);
    if (dry) break;
    Act(fd, {.read = true});
  }
  const bool bulk = InBulk(received_ - before);

  const auto found = sockets_.find(fd);
  if (found == sockets_.end()) return;
  Socket& socket = found->second;
  if (dry && !bulk && unanswered_.empty() && !socket.wanted.write) {
    socket.watch.Want({});
    socket.rest.ArmIn(batch_);
  } else {
    socket.Listen();
  }
}

void CurlPool::EndRest(int fd) {
  if (IsReadable(fd)) {
    Serve(fd, {.read = true});
  } else {
    sockets_.at(fd).Listen();
  }
}

bool CurlPool::InBulk(size_t new_bytes) {
  const Instant now = loop_.Now();
  if (now >= window_end_) {
    window_end_ = now + batch_;
    window_bytes_ = 0;
  }
  window_bytes_ += new_bytes;
  if (window_bytes_ > kBulkBytes) bulk_until_ = now + batch_;
  return now < bulk_until_;
}

}  // namespace nlc
