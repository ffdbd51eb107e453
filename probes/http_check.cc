#include "probes/http_check.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/strings.h"

namespace nlc::probes {
namespace {

using Kind = kube::ReadinessCheck::Kind;
using CurlLong = long;  // NOLINT(google-runtime-int)

constexpr size_t kMostBytes = 16 << 10;  // of a check's path, headers and service, and of an answer
constexpr int kMostRequests = 10;        // of one check, as a kubelet has it

std::string UrlOf(const IpAddress& address, const kube::ReadinessCheck& check) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  inet_ntop(address.bits == 32 ? AF_INET : AF_INET6, address.bytes.data(), host.data(),
            host.size());
  std::string url = fmt::format("{}://{}{}{}:{}/", check.kind == Kind::kHttps ? "https" : "http",
                                address.bits == 32 ? "" : "[", host.data(),
                                address.bits == 32 ? "" : "]", check.port);
  if (check.kind == Kind::kGrpc) return url + "grpc.health.v1.Health/Check";
  // The path may have a query and escapes of its own, so only what cannot be in a URL is escaped.
  for (const char c : std::string_view(check.path).substr(check.path.starts_with('/') ? 1 : 0)) {
    url +=
        absl::ascii_isgraph(static_cast<unsigned char>(c)) ? std::string(1, c) : UrlEscape({&c, 1});
  }
  return url;
}

// Empty unless it is an HTTP or HTTPS URL.
std::string HostOf(const char* url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  char* host = nullptr;
  if ((!absl::StartsWithIgnoreCase(url, "http://") &&
       !absl::StartsWithIgnoreCase(url, "https://")) ||
      curl_url_set(parsed.get(), CURLUPART_URL, url, 0) != CURLUE_OK ||
      curl_url_get(parsed.get(), CURLUPART_HOST, &host, 0) != CURLUE_OK)
    return "";
  return std::unique_ptr<char, decltype(&curl_free)>(host, curl_free).get();
}

// Nothing if a header of the pod's has an invalid name, or a control character in its value.
std::optional<std::vector<std::string>> HeadersOf(const kube::ReadinessCheck& check) {
  if (check.kind == Kind::kGrpc) return {{"Content-Type: application/grpc", "TE: trailers"}};
  const auto is_name = [](unsigned char c) { return absl::ascii_isalnum(c) || c == '-'; };
  std::vector<std::string> lines;
  for (const auto& [name, value] : check.headers) {
    if (name.empty() || !std::ranges::all_of(name, is_name) ||
        std::ranges::any_of(value, absl::ascii_iscntrl))
      return std::nullopt;
    // libcurl leaves out "Name:", and sends "Name;" as that. A kubelet sends an empty header too,
    // except that an empty Accept or User-Agent only removes its own.
    const bool sent_empty = value.empty() && !absl::EqualsIgnoreCase(name, "Accept") &&
                            !absl::EqualsIgnoreCase(name, "User-Agent");
    lines.push_back(sent_empty ? name + ";" : fmt::format("{}: {}", name, value));
  }
  return lines;
}

// A gRPC message follows a flag for compression, and its length in four bytes.
std::string GrpcFrame(std::string_view message) {
  const uint32_t length = htonl(static_cast<uint32_t>(message.size()));
  return fmt::format("{}{}{}", '\0',
                     std::string_view(reinterpret_cast<const char*>(&length), sizeof length),
                     message);
}

std::string HealthRequest(const std::string& service) {
  std::string message;
  protozero::pbf_writer(message).add_string(/*tag=*/1, service);
  return GrpcFrame(message);
}

std::string ServingResponse() {
  std::string message;
  protozero::pbf_writer(message).add_enum(/*tag=*/1, /*value=*/1);
  return GrpcFrame(message);
}

}  // namespace

class HttpChecks::Transfer final : public Connection, private CurlPool::Member {
 public:
  Transfer(HttpChecks& checks, const IpAddress& address, const kube::ReadinessCheck& check,
           std::function<void(bool)> on_done)
      : checks_(checks),
        is_grpc_(check.kind == Kind::kGrpc),
        url_(UrlOf(address, check)),
        done_(checks.loop_, [this, done = std::move(on_done)] { done(passed_); }),
        follow_(checks.loop_, [this] { Send(); }) {
    const std::optional<std::vector<std::string>> lines = HeadersOf(check);
    size_t bytes = check.path.size() + check.grpc_service.size();
    for (const auto& [name, value] : check.headers) bytes += name.size() + value.size();
    if (!lines || bytes > kMostBytes) {
      done_.ArmIn(0s);
      return;
    }
    for (const std::string& line : *lines) headers_ = curl_slist_append(headers_, line.c_str());
    curl_easy_setopt(easy_, CURLOPT_HTTPHEADER, headers_);
    if (is_grpc_) {
      request_ = HealthRequest(check.grpc_service);
      curl_easy_setopt(easy_, CURLOPT_HTTP_VERSION, CurlLong{CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE});
      curl_easy_setopt(easy_, CURLOPT_POSTFIELDSIZE, static_cast<CurlLong>(request_.size()));
      curl_easy_setopt(easy_, CURLOPT_POSTFIELDS, request_.data());
    }
    SetConnection();
    Send();
  }

  ~Transfer() override {
    checks_.pool_.Remove(easy_);
    curl_easy_cleanup(easy_);
    curl_slist_free_all(headers_);
  }

 private:
  void Send() {
    ++requests_;
    body_.clear();
    curl_easy_setopt(easy_, CURLOPT_URL, url_.c_str());
    checks_.pool_.Add(easy_, *this);
  }

  // As a kubelet's: a connection of its own, with no proxy and no check of a certificate.
  void SetConnection() {
    const curl_opensocket_callback open = [](void* self, curlsocktype, curl_sockaddr* address) {
      return static_cast<Transfer*>(self)->checks_.open_socket_(address->family).Release();
    };
    const curl_write_callback on_body = [](char* data, size_t, size_t size, void* self) {
      return static_cast<Transfer*>(self)->Keep({data, size}) ? size : 0;
    };
    curl_easy_setopt(easy_, CURLOPT_OPENSOCKETFUNCTION, open);
    curl_easy_setopt(easy_, CURLOPT_OPENSOCKETDATA, this);
    curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy_, CURLOPT_WRITEDATA, this);
    curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy_, CURLOPT_PROXY, "");
    curl_easy_setopt(easy_, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(easy_, CURLOPT_FORBID_REUSE, 1L);
    // libcurl would remember each pod's address for a minute, and walk them all after every check.
    curl_easy_setopt(easy_, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
    curl_easy_setopt(easy_, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy_, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy_, CURLOPT_SSL_VERIFYHOST, 0L);
    curl_easy_setopt(easy_, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(easy_, CURLOPT_CAPATH, nullptr);
    // Programs know a probe by this prefix, and keep it out of their logs.
    curl_easy_setopt(easy_, CURLOPT_USERAGENT, "kube-probe/node-lifecycle-controller");
  }

  // Whether to read on.
  bool Keep(std::string_view data) {
    body_ += data;
    return body_.size() <= kMostBytes;
  }

  // As with a kubelet, a redirect on the same host is followed, and one to another host passes.
  // libcurl's own following would go anywhere.
  void OnTransferDone(CURLcode result) override {
    CurlLong code = 0;
    curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &code);
    const bool read = result == CURLE_OK || body_.size() > kMostBytes;
    passed_ =
        read && (is_grpc_ ? code == 200 && body_ == ServingResponse() : code >= 200 && code < 400);
    const char* next = nullptr;
    curl_easy_getinfo(easy_, CURLINFO_REDIRECT_URL, &next);
    if (passed_ && next != nullptr && HostOf(next) == HostOf(url_.c_str())) {
      url_ = next;
      passed_ = false;
      if (requests_ < kMostRequests) return follow_.ArmIn(0s);
    }
    done_.ArmIn(0s);
  }

  HttpChecks& checks_;
  const bool is_grpc_;
  std::string url_;
  int requests_ = 0;
  CURL* const easy_ = curl_easy_init();
  curl_slist* headers_ = nullptr;
  std::string request_;
  std::string body_;
  bool passed_ = false;
  Timer done_;
  Timer follow_;
};

HttpChecks::HttpChecks(EventLoop& loop, OpenSocket open_socket)
    : loop_(loop), open_socket_(std::move(open_socket)), pool_(loop, /*batch=*/0s) {}

std::unique_ptr<Connection> HttpChecks::Start(const IpAddress& address,
                                              const kube::ReadinessCheck& check,
                                              std::function<void(bool)> on_done) {
  return std::make_unique<Transfer>(*this, address, check, std::move(on_done));
}

}  // namespace nlc::probes
