#ifndef NLC_API_SERVER_CREDENTIALS_H_
#define NLC_API_SERVER_CREDENTIALS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "api/server/options.h"

namespace grpc {
class ServerCredentials;
}  // namespace grpc

namespace nlc::api {

// Plain text, TLS or mutual TLS, as the options say. The result must outlive its server. Each new
// connection gets the files as they are then, or the last good ones if they are broken.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(
    const ServerOptions& options);

}  // namespace nlc::api

#endif  // NLC_API_SERVER_CREDENTIALS_H_
