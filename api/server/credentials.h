// The server's own certificates, and what a client's certificate says.

#ifndef NLC_API_SERVER_CREDENTIALS_H_
#define NLC_API_SERVER_CREDENTIALS_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "api/answers/access.h"
#include "api/server/options.h"

namespace grpc {
class ServerCredentials;
}  // namespace grpc

namespace nlc::api {

// Plain text, TLS or mutual TLS, as the options say. The result must outlive its server. Each new
// connection gets the files as they are then, or the last good ones if they are broken.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(
    const ServerOptions& options);

absl::StatusOr<Subject> ReadSubject(std::string_view certificate_pem);

}  // namespace nlc::api

#endif  // NLC_API_SERVER_CREDENTIALS_H_
