#include "api/server/credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <string>
#include <utility>

#include "api/server/certificates.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/status.h"

namespace nlc::api {
namespace {

// gRPC's own file watcher polls, and stops serving while the files are half rotated. Its C
// interface can ask for certificates at each handshake instead.
class RotatingCredentials final : public grpc::ServerCredentials {
 public:
  RotatingCredentials(ServerOptions options, TlsFiles files)
      : options_(std::move(options)), files_(std::move(files)) {}

  // Callers are known by their certificates alone.
  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    const grpc_ssl_client_certificate_request_type clients =
        options_.client_ca_file.empty()
            ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
            : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(clients, Fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  static grpc_ssl_certificate_config_reload_status Fetch(
      void* context, grpc_ssl_server_certificate_config** config) {
    *config = static_cast<RotatingCredentials*>(context)->NewConfig();
    return *config != nullptr ? GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW
                              : GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
  }

  // Null if gRPC is to go on with the last one.
  grpc_ssl_server_certificate_config* NewConfig() {
    const MutexLock lock(mutex_);
    if (std::exchange(fetched_, true) && !Reload()) return nullptr;
    const grpc_ssl_pem_key_cert_pair pair{files_.key.c_str(), files_.certificate.c_str()};
    return grpc_ssl_server_certificate_config_create(
        files_.client_ca.empty() ? nullptr : files_.client_ca.c_str(), &pair, 1);
  }

  // Whether the files have changed for other good ones.
  bool Reload() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    absl::StatusOr<TlsFiles> files = ReadTlsFiles(options_);
    const bool changed = files.ok() && *files != files_;
    const absl::Status problem = changed ? CheckTlsFiles(*files) : files.status();
    if (std::exchange(last_problem_, problem) != problem && !problem.ok()) {
      log::Warning("Keeping the previous gRPC certificates", {{"error", problem}});
    }
    if (!changed || !problem.ok()) return false;
    files_ = *std::move(files);
    log::Info("Reloaded the gRPC certificates");
    return true;
  }

  const ServerOptions options_;
  Mutex mutex_;
  TlsFiles files_ ABSL_GUARDED_BY(mutex_);
  bool fetched_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status last_problem_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(
    const ServerOptions& options) {
  if (options.tls_cert_file.empty()) return grpc::InsecureServerCredentials();
  NLC_ASSIGN_OR_RETURN(TlsFiles files, ReadTlsFiles(options));
  NLC_RETURN_IF_ERROR(CheckTlsFiles(files));
  return std::make_shared<RotatingCredentials>(options, std::move(files));
}

}  // namespace nlc::api
