#include "kube/config/secrets.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "base/file.h"
#include "base/status.h"
#include "base/strings.h"

namespace nlc::kube {
namespace {

// The most that common proxies and libcurl's HTTP/2 let through in a request's headers.
constexpr size_t kMaxTokenBytes = 60'000;

using X509Pointer = std::unique_ptr<X509, decltype(&X509_free)>;

auto OpenMemory(std::string_view text) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
}

// Left to itself, OpenSSL would ask on the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

// Checks all the certificates, and returns the first.
absl::StatusOr<X509Pointer> ReadChain(const std::string& pem) {
  const absl::Cleanup clear_errors = ERR_clear_error;
  const auto input = OpenMemory(pem);
  const auto next = [&] {
    return X509Pointer(PEM_read_bio_X509(input.get(), nullptr, NoPassphrase, nullptr), X509_free);
  };
  X509Pointer first = next();
  while (first != nullptr && next() != nullptr) {
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return InvalidArgument("a PEM certificate is damaged");
  }
  if (first == nullptr) return InvalidArgument("no PEM certificate was found");
  return first;
}

}  // namespace

bool IsHeaderValue(std::string_view text) {
  return std::ranges::none_of(text, absl::ascii_iscntrl);
}

absl::StatusOr<std::string> BearerAuthorization(std::string_view token) {
  NLC_ASSIGN_OR_RETURN(std::string text, NormalizeText(token));
  absl::StripAsciiWhitespace(&text);
  if (text.empty()) return InvalidArgument("the token is empty");
  if (text.size() > kMaxTokenBytes) {
    return InvalidArgument("the token is longer than {} bytes", kMaxTokenBytes);
  }
  if (!IsHeaderValue(text)) {
    return InvalidArgument("the token holds a line break or another control character");
  }
  return "Bearer " + text;
}

absl::StatusOr<std::string> ParseCertificates(std::string_view pem) {
  NLC_ASSIGN_OR_RETURN(std::string text, NormalizeText(pem));
  NLC_RETURN_IF_ERROR(ReadChain(text).status());
  return text;
}

absl::StatusOr<ClientCertificate> ParseClientCertificate(std::string_view chain_pem,
                                                         std::string_view key_pem) {
  ClientCertificate result;
  NLC_ASSIGN_OR_RETURN(result.chain, NormalizeText(chain_pem));
  NLC_ASSIGN_OR_RETURN(result.key, NormalizeText(key_pem));
  NLC_ASSIGN_OR_RETURN(const X509Pointer certificate, ReadChain(result.chain));

  const absl::Cleanup clear_errors = ERR_clear_error;
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(OpenMemory(result.key).get(), nullptr, NoPassphrase, nullptr),
      EVP_PKEY_free);
  if (key == nullptr) return InvalidArgument("the key is not an unencrypted PEM private key");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return InvalidArgument("the key does not belong to the certificate");
  }
  return result;
}

}  // namespace nlc::kube
