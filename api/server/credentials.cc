#include "api/server/credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>
#include <openssl/x509.h>

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/mutex.h"
#include "base/pem.h"
#include "base/status.h"

namespace nlc::api {
namespace {

// The PEM text of the three TLS files.
struct TlsFiles {
  std::string certificate;
  std::string key;
  std::string client_ca;  // empty if clients need no certificate

  bool operator==(const TlsFiles&) const = default;
};

absl::StatusOr<std::string> ReadPem(std::string_view flag, const std::string& path) {
  NLC_ASSIGN_OR_RETURN(std::string text, ReadPemFile(flag, path));
  if (!path.empty() && text.empty()) return InvalidArgument("{}: {} is empty", flag, Quoted(path));
  return text;
}

std::vector<std::string> Attributes(const X509_NAME* name, int kind) {
  std::vector<std::string> values;
  for (int i = -1; (i = X509_NAME_get_index_by_NID(name, kind, i)) >= 0;) {
    unsigned char* text = nullptr;
    const int size =
        ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, i)));
    if (size >= 0) values.emplace_back(text, text + size);
    OPENSSL_free(text);
  }
  return values;
}

// An error of this or the next names the flag.
absl::StatusOr<TlsFiles> ReadTlsFiles(const ServerOptions& options) {
  TlsFiles files;
  NLC_ASSIGN_OR_RETURN(files.certificate, ReadPem("--grpc-tls-cert-file", options.tls_cert_file));
  NLC_ASSIGN_OR_RETURN(files.key, ReadPem("--grpc-tls-key-file", options.tls_key_file));
  NLC_ASSIGN_OR_RETURN(files.client_ca, ReadPem("--grpc-client-ca-file", options.client_ca_file));
  return files;
}

absl::Status CheckTlsFiles(const TlsFiles& files) {
  const auto certificate = ParsePemChain(files.certificate).first;
  if (!certificate)
    return InvalidArgument("--grpc-tls-cert-file holds no PEM certificate in UTF-8");
  const KeyMatch key = MatchPemKey(*certificate, files.key);
  if (key == KeyMatch::kNoKey) {
    return InvalidArgument("--grpc-tls-key-file holds no unencrypted PEM private key in UTF-8");
  }
  if (key == KeyMatch::kOtherKey) {
    return InvalidArgument("--grpc-tls-key-file is not the key of --grpc-tls-cert-file");
  }
  if (!files.client_ca.empty() && !ParsePemChain(files.client_ca).first) {
    return InvalidArgument("--grpc-client-ca-file holds no PEM certificate in UTF-8");
  }
  return absl::OkStatus();
}

// gRPC's base class was abstract at first. Later it took C credentials, which may be null in a
// class that adds its own ports.
template <typename Base = grpc::ServerCredentials>
struct CustomCredentials : Base {
  CustomCredentials()
    requires std::is_abstract_v<Base>
  = default;
  CustomCredentials()
    requires(!std::is_abstract_v<Base>)
      : Base(nullptr) {}
};

// gRPC's own file watcher polls, and stops serving while the files are half rotated. Its C
// interface can ask for certificates at each handshake instead.
class RotatingCredentials final : public CustomCredentials<> {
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

absl::StatusOr<Subject> ReadSubject(std::string_view certificate_pem) {
  const auto certificate = ParsePemChain(certificate_pem).first;
  if (!certificate) return absl::UnauthenticatedError("the client certificate cannot be read");
  const X509_NAME* name = X509_get_subject_name(certificate.get());
  std::vector<std::string> users = Attributes(name, NID_commonName);
  // Of several common names, the API server takes the last.
  return Subject{.user = users.empty() ? "" : std::move(users.back()),
                 .groups = Attributes(name, NID_organizationName)};
}

}  // namespace nlc::api
