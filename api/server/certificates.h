// The server's own certificates, and what a client's certificate says.

#ifndef NLC_API_SERVER_CERTIFICATES_H_
#define NLC_API_SERVER_CERTIFICATES_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "api/answers/access.h"
#include "api/server/options.h"

namespace nlc::api {

// The PEM text of the three TLS files.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;  // empty if clients need no certificate

  bool operator==(const TlsFiles&) const = default;
};

// An error of either names the flag.
absl::StatusOr<TlsFiles> ReadTlsFiles(const ServerOptions& options);
absl::Status CheckTlsFiles(const TlsFiles& files);

absl::StatusOr<Subject> ReadSubject(std::string_view certificate_pem);

}  // namespace nlc::api

#endif  // NLC_API_SERVER_CERTIFICATES_H_
