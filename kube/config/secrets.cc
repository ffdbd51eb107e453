#include "kube/config/secrets.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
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
  if (!chain.first) return InvalidArgument("no PEM certificate in UTF-8 was found");
  return chain;
}

}  // namespace

bool IsHeaderValue(std::string_view text) {
  return std::ranges::none_of(text, absl::ascii_iscntrl);
}

absl::StatusOr<std::string> BearerAuthorization(std::string_view token) {
  const std::string text(absl::StripAsciiWhitespace(absl::StripPrefix(ToAbsl(token), "\uFEFF")));
  if (text.empty()) return InvalidArgument("the token is empty");
  if (text.size() > kMaxTokenBytes) {
    return InvalidArgument("the token is longer than {} bytes", kMaxTokenBytes);
  }
  if (!IsHeaderValue(text)) {
    return InvalidArgument(
        "the token holds a line break or another control character, or is UTF-16");
  }
  return "Bearer " + text;
}

absl::Status CheckCertificates(std::string_view pem) { return ReadChain(pem).status(); }

absl::Status CheckClientCertificate(const ClientCertificate& certificate) {
  NLC_ASSIGN_OR_RETURN(const PemChain chain, ReadChain(certificate.chain));
  const KeyMatch key = MatchPemKey(*chain.first, certificate.key);
  if (key == KeyMatch::kNoKey) {
    return InvalidArgument("the key is not an unencrypted PEM private key in UTF-8");
  }
  if (key == KeyMatch::kOtherKey) {
    return InvalidArgument("the key does not belong to the certificate");
  }
  return absl::OkStatus();
}

}  // namespace nlc::kube
