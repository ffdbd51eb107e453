#include "test/harness/fault_proxy.h"

#include <fmt/format.h>

#include <deque>
#include <map>
#include <optional>
#include <string_view>

#include "test/harness/http_server.h"

namespace nlc::harness {
namespace {

constexpr Duration kProxyTick = 25ms;

bool TargetContains(const Request& request, std::string_view part) {
  return request.target.find(part) != std::string::npos;
}

bool IsWatch(const Request& request) {
  return TargetContains(request, "watch=true") || TargetContains(request, "watch=1");
}

bool SendAnswer(const Socket& socket, const Response& answer) {
  return socket.Send(WholeResponse(answer));
}

Response StatusAnswer(int code) {
  static const std::map<int, std::string_view> kReasons = {
      {401, "Unauthorized"},  {403, "Forbidden"},
      {404, "NotFound"},      {409, "Conflict"},
      {410, "Expired"},       {429, "TooManyRequests"},
      {500, "InternalError"}, {503, "ServiceUnavailable"},
      {504, "Timeout"}};
  Response answer = {
      .code = code,
      .headers = {{"content-type", "application/json"}},
      .body = fmt::format(R"({{"kind":"Status","apiVersion":"v1","status":"Failure",)"
                          R"("message":"injected fault","reason":"{}","code":{}}})",
                          kReasons.contains(code) ? kReasons.at(code) : "", code)};
  if (code == 429) answer.headers["retry-after"] = "1";
  return answer;
}

// Says nothing until `deadline`, and returns whether the client is still there.
bool KeepSilent(const Socket& socket, Instant deadline, const std::stop_token& stop) {
  for (std::string ignored; MonotonicNow() < deadline; ignored.clear()) {
    if (stop.stop_requested() || !socket.Receive(ignored, kProxyTick)) return false;
  }
  return true;
}

}  // namespace

Match AnyRequest() {
  return [](const Request&) { return true; };
}

Match Watches(std::string part) {
  return [part = std::move(part)](const Request& request) {
    return IsWatch(request) && TargetContains(request, part);
  };
}

Match Calls(std::string method, std::string part) {
  return [method = std::move(method), part = std::move(part)](const Request& request) {
    return !IsWatch(request) && (method.empty() || request.method == method) &&
           TargetContains(request, part);
  };
}

struct FaultProxy::Rule {
  Match match;
  Response answer;
  int answers_left = 0;
  Duration delay = 0s;
  Duration lag = 0s;
  bool black_hole = false;
};

struct FaultProxy::Exchange {
  Request request;
  // Guarded by the proxy's mutex.
  bool cut = false;
  std::string corruption;
};

FaultProxy::FaultProxy(Endpoint upstream, std::string path_prefix)
    : upstream_(std::move(upstream)),
      path_prefix_(std::move(path_prefix)),
      acceptor_([this](const std::stop_token& stop) { Accept(stop); }) {}

FaultProxy::~FaultProxy() = default;

Endpoint FaultProxy::endpoint() const {
  return {.url = "http://" + LoopbackAddress(listener_.port()) + path_prefix_};
}

void FaultProxy::AddRule(Rule rule) {
  const MutexLock lock(mutex_);
  rules_.push_back(std::move(rule));
}

void FaultProxy::Refuse(Match match, int code, int times) {
  Answer(std::move(match), StatusAnswer(code), times);
}

void FaultProxy::Answer(Match match, Response answer, int times) {
  AddRule({.match = std::move(match), .answer = std::move(answer), .answers_left = times});
}

void FaultProxy::Delay(Match match, Duration delay) {
  AddRule({.match = std::move(match), .delay = delay});
}

void FaultProxy::Lag(Match match, Duration lag) {
  AddRule({.match = std::move(match), .lag = lag});
}

void FaultProxy::BlackHole(Match match) {
  AddRule({.match = std::move(match), .black_hole = true});
}

void FaultProxy::Heal() {
  const MutexLock lock(mutex_);
  rules_.clear();
}

int FaultProxy::Strike(const Match& match, const std::function<void(Exchange&)>& strike) {
  const MutexLock lock(mutex_);
  int hits = 0;
  for (const std::weak_ptr<Exchange>& weak : exchanges_) {
    const std::shared_ptr<Exchange> exchange = weak.lock();
    if (!exchange || !match(exchange->request)) continue;
    strike(*exchange);
    ++hits;
  }
  return hits;
}

int FaultProxy::Cut(const Match& match) {
  return Strike(match, [](Exchange& exchange) { exchange.cut = true; });
}

int FaultProxy::Corrupt(const Match& match, const std::string& bytes) {
  return Strike(match, [&](Exchange& exchange) { exchange.corruption += bytes; });
}

std::vector<Request> FaultProxy::Seen(const Match& match) const {
  const MutexLock lock(mutex_);
  std::vector<Request> requests;
  for (const Request& request : seen_) {
    if (match(request)) requests.push_back(request);
  }
  return requests;
}

FaultProxy::Rule FaultProxy::FaultFor(const Request& request, bool arriving) {
  const MutexLock lock(mutex_);
  Rule sum;
  for (Rule& rule : rules_) {
    if (!rule.match(request)) continue;
    sum.delay += rule.delay;
    sum.lag += rule.lag;
    sum.black_hole |= rule.black_hole;
    if (arriving && sum.answer.code == 0 && rule.answers_left > 0) {
      --rule.answers_left;
      sum.answer = rule.answer;
    }
  }
  return sum;
}

void FaultProxy::Accept(const std::stop_token& stop) {
  std::vector<std::jthread> connections;
  while (!stop.stop_requested()) {
    std::optional<Socket> accepted = listener_.Accept(kProxyTick);
    if (!accepted) continue;
    connections.emplace_back([this, stop, socket = *std::move(accepted)] {
      const auto receive = [&](std::string& buffer) {
        return !stop.stop_requested() && socket.Receive(buffer, kProxyTick);
      };
      while (std::optional<Request> request = ReadRequest(receive)) {
        if (!Serve(socket, *std::move(request), stop)) break;
      }
    });
  }
}

bool FaultProxy::Serve(const Socket& socket, Request request, const std::stop_token& stop) {
  if (!request.target.starts_with(path_prefix_ + "/")) return SendAnswer(socket, StatusAnswer(404));
  request.target.erase(0, path_prefix_.size());
  const auto exchange = std::make_shared<Exchange>(Exchange{.request = request});
  {
    const MutexLock lock(mutex_);
    seen_.push_back(request);
    std::erase_if(exchanges_, [](const std::weak_ptr<Exchange>& old) { return old.expired(); });
    exchanges_.push_back(exchange);
  }
  const Rule fault = FaultFor(request, /*arriving=*/true);
  if (!KeepSilent(socket, fault.black_hole ? kNever : MonotonicNow() + fault.delay, stop)) {
    return false;
  }
  return fault.answer.code != 0 ? SendAnswer(socket, fault.answer)
                                : Forward(socket, *exchange, stop);
}

bool FaultProxy::Forward(const Socket& socket, Exchange& exchange, const std::stop_token& stop) {
  std::deque<std::pair<Instant, std::string>> undelivered;
  bool has_head = false;
  bool open = true;
  const auto deliver = [&] {
    const Rule fault = FaultFor(exchange.request, /*arriving=*/false);
    if (fault.black_hole) return KeepSilent(socket, kNever, stop);
    {
      const MutexLock lock(mutex_);
      if (exchange.cut) return false;
      if (has_head && !exchange.corruption.empty()) {
        undelivered.emplace_back(MonotonicNow(), Chunk(std::exchange(exchange.corruption, "")));
      }
    }
    // Not after sending: once the client has the whole answer, it may send its next request.
    std::string ignored;
    if (stop.stop_requested() || !socket.Receive(ignored, 0s)) return false;
    while (!undelivered.empty() && undelivered.front().first + fault.lag <= MonotonicNow()) {
      if (!socket.Send(undelivered.front().second)) return false;
      undelivered.pop_front();
    }
    return true;
  };
  const Response end = upstream_.Stream(exchange.request, [&](Response& response) {
    if (response.code != 0 && !std::exchange(has_head, true)) {
      undelivered.emplace_back(MonotonicNow(), ResponseHead(response));
    }
    if (!response.body.empty()) {
      undelivered.emplace_back(MonotonicNow(), Chunk(std::exchange(response.body, "")));
    }
    return open = deliver();
  });
  if (!end.error.empty()) return false;
  undelivered.emplace_back(MonotonicNow(), Chunk(""));
  while (open && (open = deliver()) && !undelivered.empty())
    std::this_thread::sleep_for(kProxyTick);
  return open;
}

}  // namespace nlc::harness
