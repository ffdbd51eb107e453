// Checks tokens, certificates and keys before they are used. No error quotes its input.

#ifndef NLC_KUBE_CONFIG_SECRETS_H_
#define NLC_KUBE_CONFIG_SECRETS_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "kube/config/connection_config.h"

namespace nlc::kube {

// For a token, a key or a bundle of certificates.
inline constexpr size_t kMaxSecretFileBytes = size_t{1} << 20U;

// Whether the text can be a header's value without ending the header.
bool IsHeaderValue(std::string_view text);

// The Authorization header's value for a token, as a file or a field holds it.
absl::StatusOr<std::string> BearerAuthorization(std::string_view token);

// PEM that holds at least one certificate, as plain text.
absl::StatusOr<std::string> ParseCertificates(std::string_view pem);

// A chain and the unencrypted key of its first certificate.
absl::StatusOr<ClientCertificate> ParseClientCertificate(std::string_view chain_pem,
                                                         std::string_view key_pem);

}  // namespace nlc::kube

#endif  // NLC_KUBE_CONFIG_SECRETS_H_
