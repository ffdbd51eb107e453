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

// The PEM must hold at least one certificate.
absl::Status CheckCertificates(std::string_view pem);

// The key must be unencrypted, and belong to the chain's first certificate.
absl::Status CheckClientCertificate(const ClientCertificate& certificate);

}  // namespace nlc::kube

#endif  // NLC_KUBE_CONFIG_SECRETS_H_
