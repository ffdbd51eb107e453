// One request as a libcurl easy handle, and as much of its response as has not been taken yet.

#ifndef NLC_KUBE_TRANSPORT_CURL_TRANSFER_H_
#define NLC_KUBE_TRANSPORT_CURL_TRANSFER_H_

#include <curl/curl.h>

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "base/curl_pool.h"
#include "kube/client/transport.h"
#include "kube/config/connection_config.h"

namespace nlc::kube {

// What all requests to a server share, in libcurl's terms.
struct CurlEndpoint {
  std::string url;
  std::string connect_to;  // if the URL names the certificate's host instead of the real one
  std::string proxy_url;
  std::string ca_bundle;
  bool skip_tls_verify = false;
  std::vector<std::string> headers;
};

class CurlTransfer : private CurlPool::Member {
 public:
  // Starts the transfer. `endpoint` and `request` outlive it. `on_news` says that there is
  // something to take; it is called from within libcurl, and may only make a note of that.
  CurlTransfer(const CurlEndpoint& endpoint, const HttpRequest& request,
               std::shared_ptr<const Credential> credential, std::shared_ptr<CurlPool> pool,
               std::function<void()> on_news);
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;
  ~CurlTransfer() override;

  std::optional<HttpHead> TakeHead() { return std::exchange(head_, std::nullopt); }
  std::string TakeData();
  const std::optional<absl::Status>& outcome() const { return outcome_; }

  const Credential& credential() const { return *credential_; }
  const CurlPool& pool() const { return *pool_; }

 private:
  using StringList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

  void SetConnection(const CurlEndpoint& endpoint);
  void SetRequest(const CurlEndpoint& endpoint);
  void SetCallbacks();

  bool MaySend();
  void OnHeaderLine(std::string_view line);
  size_t OnBody(std::string_view data);
  void OnTransferDone(CURLcode result) override;

  const HttpRequest& request_;
  const std::shared_ptr<const Credential> credential_;
  const std::shared_ptr<CurlPool> pool_;
  const std::function<void()> on_news_;

  CURL* const easy_;
  StringList headers_{nullptr, curl_slist_free_all};
  StringList connect_to_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> error_{};

  bool sent_ = false;
  absl::Status refusal_;
  int code_ = 0;  // until the head has arrived
  std::optional<HttpHead> head_;
  std::string data_;
  bool paused_ = false;
  std::optional<absl::Status> outcome_;
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_TRANSPORT_CURL_TRANSFER_H_
