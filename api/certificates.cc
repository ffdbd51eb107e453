#include "api/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <memory>
#include <utility>

#include "base/file.h"
#include "base/status.h"

namespace nlc::api {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using PrivateKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

// OpenSSL would otherwise ask for one on the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

// The first object of its kind in `pem`, or null.
template <typename T>
T* ParsePem(std::string_view pem, T* (*read)(BIO*, T**, pem_password_cb*, void*)) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  T* object = input ? read(input.get(), nullptr, NoPassphrase, nullptr) : nullptr;
  ERR_clear_error();  // gRPC reads the same queue on this thread
  return object;
}

Certificate ParseCertificate(std::string_view pem) {
  return {ParsePem(pem, PEM_read_bio_X509), X509_free};
}

absl::StatusOr<std::string> ReadPem(std::string_view flag, const std::string& path) {
  constexpr size_t kLargest = size_t{1} << 20U;
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = ReadFile(path, kLargest);
  if (text.ok()) text = NormalizeText(*text);
  if (!text.ok()) return WithContext(text.status(), flag);
  if (text->empty()) return InvalidArgument("{}: {} is empty", flag, Quoted(path));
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
  const Certificate certificate = ParseCertificate(files.certificate);
  if (!certificate) return InvalidArgument("--grpc-tls-cert-file holds no PEM certificate");
  const PrivateKey key(ParsePem(files.key, PEM_read_bio_PrivateKey), EVP_PKEY_free);
  if (!key) return InvalidArgument("--grpc-tls-key-file holds no unencrypted PEM private key");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    ERR_clear_error();
    return InvalidArgument("--grpc-tls-key-file is not the key of --grpc-tls-cert-file");
  }
  if (!files.client_ca.empty() && !ParseCertificate(files.client_ca)) {
    return InvalidArgument("--grpc-client-ca-file holds no PEM certificate");
  }
  return absl::OkStatus();
}

absl::StatusOr<Subject> ReadSubject(std::string_view certificate_pem) {
  const Certificate certificate = ParseCertificate(certificate_pem);
  if (!certificate) return absl::UnauthenticatedError("the client certificate cannot be read");
  const X509_NAME* name = X509_get_subject_name(certificate.get());
  std::vector<std::string> users = Attributes(name, NID_commonName);
  // Of several common names, the API server takes the last.
  return Subject{.user = users.empty() ? "" : std::move(users.back()),
                 .groups = Attributes(name, NID_organizationName)};
}

}  // namespace nlc::api
