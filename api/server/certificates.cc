#include "api/server/certificates.h"

#include <openssl/x509.h>

#include <utility>
#include <vector>

#include "base/pem.h"
#include "base/status.h"

namespace nlc::api {
namespace {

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

}  // namespace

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
