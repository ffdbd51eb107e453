#include "kube/config/secrets.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "base/file.h"
#include "base/pem.h"
#include "base/status.h"
#include "base/strings.h"

namespace nlc::kube {
namespace {

// The most that common proxies and libcurl's HTTP/2 let through in a request's headers.
constexpr size_t kMaxTokenBytes = 60'000;

absl::StatusOr<PemChain> ReadChain(std::string_view pem) {
  PemChain chain = ParsePemChain(pem);
  if (chain.damaged) return InvalidArgument("a PEM certificate is damaged");
  if (!chain.first) return InvalidArgument("no PEM certificate was found");
  return chain;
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
  NLC_ASSIGN_OR_RETURN(const PemChain chain, ReadChain(result.chain));
  const KeyMatch key = MatchPemKey(*chain.first, result.key);
  if (key == KeyMatch::kNoKey) {
    return InvalidArgument("the key is not an unencrypted PEM private key");
  }
  if (key == KeyMatch::kOtherKey) {
    return InvalidArgument("the key does not belong to the certificate");
  }
  return result;
}

}  // namespace nlc::kube
