#include "kube/transport/curl_transfer.h"

#include <fmt/format.h>
#include <openssl/x509_vfy.h>

#include <chrono>
#include <cstdint>
#include <ctime>

#include "absl/strings/numbers.h"
#include "base/enum_array.h"
#include "base/strings.h"
#include "base/time.h"

namespace nlc::kube {
namespace {

using CurlLong = long;  // NOLINT(google-runtime-int)

constexpr CurlLong kConnectTimeoutSeconds = 10;
constexpr CurlLong kKeepAliveSeconds = 30;
// The API server closes a connection that is idle for 90 s, and load balancers often after 60.
constexpr CurlLong kMaxIdleSeconds = 50;
constexpr CurlLong kUploadBufferBytes = 16384;  // the least that libcurl takes

// libcurl reads for as long as data comes, so at this much it is paused until the data is taken.
constexpr size_t kMaxBufferedBytes = size_t{240} << 10U;

constexpr EnumArray<Method, const char*, 5> kMethodNames = {
    {"GET", "POST", "PUT", "PATCH", "DELETE"}};

// `content` is not copied, and libcurl does not write to it.
void SetBlob(CURL* easy, CURLoption option, const std::string& content) {
  if (content.empty()) return;
  curl_blob blob{const_cast<char*>(content.data()), content.size(), CURL_BLOB_NOCOPY};
  curl_easy_setopt(easy, option, &blob);
}

// Of the final response, and empty if it has no such header.
const char* HeaderOf(CURL* easy, const char* name) {
  curl_header* header = nullptr;
  return curl_easy_header(easy, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                 : "";
}

// OpenSSL refuses some certificates that Go accepts, and its words for them help nobody.
std::string_view CertificateAdvice(CURL* easy) {
  CurlLong error = X509_V_OK;
  curl_easy_getinfo(easy, CURLINFO_SSL_VERIFYRESULT, &error);
  switch (error) {
    case X509_V_ERR_INVALID_PURPOSE:
      return "; it is not marked for a server. Unlike kubectl, OpenSSL also heeds nsCertType and "
             "keyUsage: reissue it for serverAuth and digitalSignature, without nsCertType";
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
      return "; its subject equals its issuer. If it is self-signed, give it as the "
             "certificate-authority. If kubectl accepts it, reissue it with another subject or "
             "with an authority key identifier";
    case X509_V_ERR_EE_KEY_TOO_SMALL:
    case X509_V_ERR_CA_KEY_TOO_SMALL:
      return "; unlike kubectl, OpenSSL refuses a short key: replace it with an RSA key of at "
             "least 2048 bits, or an ECDSA one";
    default:
      return "";
  }
}

}  // namespace

CurlTransfer::CurlTransfer(const CurlEndpoint& endpoint, const HttpRequest& request,
                           std::shared_ptr<const Credential> credential,
                           std::shared_ptr<CurlPool> pool, std::function<void()> on_news)
    : request_(request),
      credential_(std::move(credential)),
      pool_(std::move(pool)),
      on_news_(std::move(on_news)),
      easy_(curl_easy_init()) {
  SetConnection(endpoint);
  SetRequest(endpoint);
  SetCallbacks();
  pool_->Add(easy_, *this);
}

CurlTransfer::~CurlTransfer() {
  pool_->Remove(easy_);
  curl_easy_cleanup(easy_);
}

std::string CurlTransfer::TakeData() {
  std::string data = std::exchange(data_, {});
  if (std::exchange(paused_, false)) curl_easy_pause(easy_, CURLPAUSE_CONT);
  return data;
}

void CurlTransfer::SetConnection(const CurlEndpoint& endpoint) {
  curl_easy_setopt(easy_, CURLOPT_NOSIGNAL, 1L);
  // Otherwise cancelling a transfer waits for the thread that resolves its host.
  curl_easy_setopt(easy_, CURLOPT_QUICK_EXIT, 1L);
  curl_easy_setopt(easy_, CURLOPT_CONNECTTIMEOUT, kConnectTimeoutSeconds);
  curl_easy_setopt(easy_, CURLOPT_MAXAGE_CONN, kMaxIdleSeconds);
  curl_easy_setopt(easy_, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy_, CURLOPT_TCP_KEEPIDLE, kKeepAliveSeconds);
  curl_easy_setopt(easy_, CURLOPT_TCP_KEEPINTVL, kKeepAliveSeconds);

  // Both are always set, so that libcurl does not consult the environment by rules of its own.
  curl_easy_setopt(easy_, CURLOPT_PROXY, endpoint.proxy_url.c_str());
  curl_easy_setopt(easy_, CURLOPT_NOPROXY, "");
  curl_easy_setopt(easy_, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (!endpoint.url.starts_with("https:")) return;

  // Wait for a connection that is being opened, as it will probably multiplex.
  curl_easy_setopt(easy_, CURLOPT_PIPEWAIT, 1L);
  curl_easy_setopt(easy_, CURLOPT_HTTP_VERSION, CurlLong{CURL_HTTP_VERSION_2TLS});
  curl_easy_setopt(easy_, CURLOPT_SSLVERSION, CurlLong{CURL_SSLVERSION_TLSv1_2});
  if (!endpoint.connect_to.empty()) {
    connect_to_.reset(curl_slist_append(nullptr, endpoint.connect_to.c_str()));
    curl_easy_setopt(easy_, CURLOPT_CONNECT_TO, connect_to_.get());
  }
  if (endpoint.skip_tls_verify) {
    curl_easy_setopt(easy_, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy_, CURLOPT_SSL_VERIFYHOST, 0L);
  }
  if (endpoint.skip_tls_verify || !endpoint.ca_bundle.empty()) {
    curl_easy_setopt(easy_, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(easy_, CURLOPT_CAPATH, nullptr);
  }
  SetBlob(easy_, CURLOPT_CAINFO_BLOB, endpoint.ca_bundle);
  SetBlob(easy_, CURLOPT_SSLCERT_BLOB, credential_->certificate.chain);
  SetBlob(easy_, CURLOPT_SSLKEY_BLOB, credential_->certificate.key);
}

void CurlTransfer::SetRequest(const CurlEndpoint& endpoint) {
  curl_easy_setopt(easy_, CURLOPT_URL, (endpoint.url + request_.target).c_str());
  curl_easy_setopt(easy_, CURLOPT_PATH_AS_IS, 1L);
  if (request_.method != Method::kGet) {
    curl_easy_setopt(easy_, CURLOPT_CUSTOMREQUEST, kMethodNames[request_.method]);
    curl_easy_setopt(easy_, CURLOPT_POSTFIELDS, request_.body.data());
    curl_easy_setopt(easy_, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request_.body.size()));
    curl_easy_setopt(easy_, CURLOPT_UPLOAD_BUFFERSIZE, kUploadBufferBytes);
  }

  // A header with no value is not sent, and stops libcurl from adding its own.
  const auto add = [this](const std::string& line) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  };
  add("Expect:");
  add(fmt::format("Accept: {}", request_.accept));
  add(fmt::format("Content-Type: {}", request_.content_type));
  add(fmt::format("Authorization: {}", credential_->authorization));
  for (const std::string& line : endpoint.headers) add(line);
  curl_easy_setopt(easy_, CURLOPT_HTTPHEADER, headers_.get());
}

void CurlTransfer::SetCallbacks() {
  const curl_prereq_callback before_sending = [](void* self, char*, char*, int, int) {
    return static_cast<CurlTransfer*>(self)->MaySend() ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
  };
  const curl_write_callback on_header = [](char* data, size_t, size_t size, void* self) {
    static_cast<CurlTransfer*>(self)->OnHeaderLine({data, size});
    return size;
  };
  const curl_write_callback on_body = [](char* data, size_t, size_t size, void* self) {
    return static_cast<CurlTransfer*>(self)->OnBody({data, size});
  };
  curl_easy_setopt(easy_, CURLOPT_PREREQFUNCTION, before_sending);
  curl_easy_setopt(easy_, CURLOPT_PREREQDATA, this);
  curl_easy_setopt(easy_, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(easy_, CURLOPT_HEADERDATA, this);
  curl_easy_setopt(easy_, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(easy_, CURLOPT_WRITEDATA, this);
  curl_easy_setopt(easy_, CURLOPT_ERRORBUFFER, error_.data());
}

bool CurlTransfer::MaySend() {
  // When a reused connection dies unanswered, libcurl sends the request again. But a write may
  // have been applied, and only its author can decide to repeat it.
  if (std::exchange(sent_, true) && request_.method != Method::kGet) {
    refusal_ = absl::UnavailableError("the connection was lost before the response");
  } else if (request_.may_send && !request_.may_send()) {
    refusal_ = absl::FailedPreconditionError("the request was withdrawn before it was sent");
  }
  return refusal_.ok();
}

void CurlTransfer::OnHeaderLine(std::string_view line) {
  // A blank line ends the headers. Any line after the final response's headers is a trailer.
  if (code_ != 0 || (line != "\r\n" && line != "\n")) return;
  CurlLong code = 0;
  curl_easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &code);
  if (code < 200) return;  // the real head is still to come
  code_ = static_cast<int>(code);
  head_ = {.code = code_, .content_type = HeaderOf(easy_, "Content-Type")};
  if (uint32_t seconds = 0; absl::SimpleAtoi(HeaderOf(easy_, "Retry-After"), &seconds))
    head_->retry_after = FromSeconds(seconds);
  constexpr time_t kYear10000 = 253'402'300'800;
  const time_t date = curl_getdate(HeaderOf(easy_, "Date"), nullptr);
  if (date >= 0 && date < kYear10000) head_->date = WallTime(std::chrono::seconds(date));
  pool_->NoteAnswered(easy_);
  on_news_();
}

size_t CurlTransfer::OnBody(std::string_view data) {
  if (code_ == 0) return 0;
  if (data_.size() >= kMaxBufferedBytes) {
    paused_ = true;
    return CURL_WRITEFUNC_PAUSE;
  }
  data_ += data;
  pool_->NoteReceived(data.size());
  on_news_();
  return data.size();
}

void CurlTransfer::OnTransferDone(CURLcode result) {
  // A server that refuses a write without reading it resets the stream after its answer, and
  // libcurl 7.88 then drops that answer's body. The code and Retry-After are what matter.
  const bool refused_early = request_.method != Method::kGet && code_ >= 400;
  if (!refusal_.ok()) {
    outcome_ = refusal_;
  } else if (result != CURLE_OK && !refused_early) {
    outcome_ = absl::UnavailableError(fmt::format(
        "{}{}", Printable(error_.front() != '\0' ? error_.data() : curl_easy_strerror(result)),
        result == CURLE_PEER_FAILED_VERIFICATION ? CertificateAdvice(easy_) : ""));
  } else if (code_ == 0) {
    outcome_ = absl::UnavailableError("the connection was closed within the response's headers");
  } else {
    outcome_ = absl::OkStatus();
  }
  on_news_();
}

}  // namespace nlc::kube
