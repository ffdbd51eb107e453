#include "base/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "absl/cleanup/cleanup.h"
#include "base/file.h"
#include "base/status.h"

namespace nlc {
namespace {

std::shared_ptr<BIO> OpenMemory(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

// OpenSSL would otherwise ask for one on the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

}  // namespace

absl::StatusOr<std::string> ReadPemFile(std::string_view flag, const std::string& path) {
  constexpr size_t kLargest = size_t{1} << 20U;
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = ReadFile(path, kLargest);
  if (!text.ok()) return InvalidArgument("{}: {}", flag, Message(text.status()));
  return text;
}

PemChain ParsePemChain(std::string_view pem) {
  const absl::Cleanup clear_errors = ERR_clear_error;  // gRPC and libcurl read the same queue
  const std::shared_ptr<BIO> input = OpenMemory(pem);
  PemChain chain;
  while (X509* next = PEM_read_bio_X509(input.get(), nullptr, NoPassphrase, nullptr)) {
    const std::shared_ptr<X509> owner(next, X509_free);
    if (!chain.first) chain.first = owner;
  }
  chain.damaged = ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE;
  return chain;
}

KeyMatch MatchPemKey(const X509& certificate, std::string_view pem) {
  const absl::Cleanup clear_errors = ERR_clear_error;
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(OpenMemory(pem).get(), nullptr, NoPassphrase, nullptr),
      EVP_PKEY_free);
  if (!key) return KeyMatch::kNoKey;
  return X509_check_private_key(&certificate, key.get()) == 1 ? KeyMatch::kMatches
                                                              : KeyMatch::kOtherKey;
}

}  // namespace nlc
