#include "kube/transport/curl_transport.h"

#include <curl/curl.h>

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/curl_pool.h"
#include "base/scheduler.h"
#include "base/status.h"
#include "kube/config/credentials.h"
#include "kube/config/server_url.h"
#include "kube/transport/curl_transfer.h"

namespace nlc::kube {
namespace {

class CurlExchange;

// Gives each exchange its credential and its pool. A pool that it retires gets no more transfers,
// and closes its connections when the last one ends.
class CurlTransport : public Transport {
 public:
  CurlTransport(EventLoop& loop, CurlEndpoint endpoint, CredentialConfig credentials,
                Duration stream_batch)
      : loop_(loop),
        endpoint_(std::move(endpoint)),
        stream_batch_(stream_batch),
        credentials_(loop, std::move(credentials), [this] { ResumeWaiting(); }),
        lists_done_(loop, [this] { RetireLists(); }) {}

  std::unique_ptr<Exchange> Start(HttpRequest request, Receiver& receiver) override;

 private:
  friend class CurlExchange;

  std::shared_ptr<CurlPool> PoolFor(const HttpRequest& request, const Credential& credential);
  void Retire(const CurlPool& pool) {
    std::erase_if(pools_, [&](const auto& entry) { return entry.second.get() == &pool; });
  }
  void RetireLists() {
    std::erase_if(pools_, [](const auto& entry) { return !entry.first.second.empty(); });
  }
  void ResumeWaiting();

  EventLoop& loop_;
  const CurlEndpoint endpoint_;
  const Duration stream_batch_;
  Credentials credentials_;
  std::vector<CurlExchange*> waiting_for_credentials_;

  // By a request's `is_stream` and `list_of`.
  std::map<std::pair<bool, std::string_view>, std::shared_ptr<CurlPool>> pools_;
  Timer lists_done_;  // lists are rare, so their connections are not kept for the next one
  ClientCertificate pool_certificate_;
};

// Takes a request from credentials to its end. The Receiver is called only from timers, so never
// from within libcurl or Start.
class CurlExchange : public Exchange {
 public:
  CurlExchange(CurlTransport& transport, HttpRequest request, Receiver& receiver)
      : transport_(transport),
        request_(std::move(request)),
        receiver_(receiver),
        delivery_(transport.loop_, [this] { Deliver(); }),
        timeout_(transport.loop_, [this] { TimeOut(); }) {
    timeout_.ArmIn(request_.timeout);
    Begin();
  }
  ~CurlExchange() override { std::erase(transport_.waiting_for_credentials_, this); }

  void Begin() {
    auto credential = transport_.credentials_.Get();
    if (!credential.ok()) {
      no_credentials_ = credential.status();
      DeliverSoon();
    } else if (*credential == nullptr) {
      transport_.waiting_for_credentials_.push_back(this);
    } else {
      std::shared_ptr<CurlPool> pool = transport_.PoolFor(request_, **credential);
      transfer_ =
          std::make_unique<CurlTransfer>(transport_.endpoint_, request_, *std::move(credential),
                                         std::move(pool), [this] { DeliverSoon(); });
    }
  }

 private:
  // Ahead of every other timer, so that an answer that has arrived beats any timeout.
  void DeliverSoon() { delivery_.ArmAt(kLongAgo); }

  void Deliver() {
    if (transfer_ == nullptr) {
      End(no_credentials_);
      return;
    }
    const std::weak_ptr<bool> alive = alive_;
    if (const std::optional<HttpHead> head = transfer_->TakeHead()) {
      if (head->code == 401) transport_.credentials_.Reject(transfer_->credential());
      if (request_.is_stream) timeout_.ArmIn(request_.timeout);
      receiver_.OnHead(*head);
      if (alive.expired()) return;
    }
    if (const std::string data = transfer_->TakeData(); !data.empty()) {
      receiver_.OnData(data);
      if (alive.expired()) return;
    }
    if (const std::optional<absl::Status> outcome = transfer_->outcome()) End(*outcome);
  }

  void TimeOut() {
    End(absl::DeadlineExceededError(
        fmt::format("timed out after {}{}", FormatDuration(request_.timeout),
                    transfer_ == nullptr ? " waiting for the credential plugin" : "")));
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): the Receiver may destroy the original
  void End(absl::Status status) {
    // A half-open connection looks like any slow one, and libcurl would go on multiplexing onto it.
    if (transfer_ != nullptr && (absl::IsDeadlineExceeded(status) || absl::IsUnavailable(status))) {
      transport_.Retire(transfer_->pool());
    }
    std::erase(transport_.waiting_for_credentials_, this);
    transfer_.reset();
    delivery_.Disarm();
    timeout_.Disarm();
    receiver_.OnEnd(status);
  }

  CurlTransport& transport_;
  const HttpRequest request_;
  Receiver& receiver_;
  const std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  Timer delivery_;
  Timer timeout_;
  absl::Status no_credentials_;
  std::unique_ptr<CurlTransfer> transfer_;
};

std::unique_ptr<Exchange> CurlTransport::Start(HttpRequest request, Receiver& receiver) {
  return std::make_unique<CurlExchange>(*this, std::move(request), receiver);
}

std::shared_ptr<CurlPool> CurlTransport::PoolFor(const HttpRequest& request,
                                                 const Credential& credential) {
  if (credential.certificate != pool_certificate_) {
    pool_certificate_ = credential.certificate;
    pools_.clear();
  }
  if (!request.list_of.empty()) lists_done_.ArmIn(10s);
  std::shared_ptr<CurlPool>& pool = pools_[{request.is_stream, request.list_of}];
  if (pool == nullptr || (request.fresh_connection && !pool->unused())) {
    pool = std::make_shared<CurlPool>(loop_, request.is_stream ? stream_batch_ : 0s);
  }
  return pool;
}

void CurlTransport::ResumeWaiting() {
  for (CurlExchange* exchange : std::exchange(waiting_for_credentials_, {})) exchange->Begin();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Transport>> MakeCurlTransport(EventLoop& loop,
                                                             ConnectionConfig config,
                                                             TransportOptions options) {
  static const CURLcode kInitialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kInitialized != CURLE_OK) {
    return absl::InternalError(
        fmt::format("cannot start libcurl: {}", curl_easy_strerror(kInitialized)));
  }

  NLC_ASSIGN_OR_RETURN(ServerUrl server, ParseServerUrl(config.server));
  CurlEndpoint endpoint{.proxy_url = std::move(config.proxy_url),
                        .ca_bundle = std::move(config.ca_bundle),
                        .skip_tls_verify = config.skip_tls_verify,
                        .headers = std::move(config.impersonation)};
  endpoint.headers.push_back("User-Agent: " + std::move(options.user_agent));
  if (!server.tls) {
    config.credentials = {};
  } else if (!config.tls_server_name.empty()) {
    // libcurl verifies the URL's host, but can be told to connect elsewhere.
    endpoint.connect_to = fmt::format("::{}:{}", server.host, server.port);
    endpoint.headers.push_back("Host: " + server.Authority());
    server.host = BracketIpv6(config.tls_server_name);
  }
  endpoint.url = server.ToString();
  return std::make_unique<CurlTransport>(loop, std::move(endpoint), std::move(config.credentials),
                                         options.stream_batch);
}

}  // namespace nlc::kube
