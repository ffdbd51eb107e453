#include "test/harness/certificates.h"

#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/x509v3.h>

#include <memory>
#include <utility>

#include "test/harness/error.h"

namespace nlc::harness {
namespace {

using OwnedBio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using OwnedCertificate = std::unique_ptr<X509, decltype(&X509_free)>;
using OwnedKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

void RequireOpenSsl(bool succeeded, const char* step) {
  if (!succeeded) Fail("cannot issue a certificate: failed to {}", step);
}

OwnedBio OpenPem(const std::string& path, const char* mode) {
  OwnedBio file(BIO_new_file(path.c_str(), mode), BIO_free);
  RequireOpenSsl(file != nullptr, "open a file");
  return file;
}

void AddToSubject(X509* certificate, const char* field, const std::string& value) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(value.c_str());
  RequireOpenSsl(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field,
                                            MBSTRING_UTF8, bytes, -1, -1, 0) == 1,
                 "set the subject");
}

void AddExtension(X509* certificate, int kind, const std::string& value) {
  X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str());
  RequireOpenSsl(extension != nullptr, "make an extension");
  X509_add_ext(certificate, extension, -1);
  X509_EXTENSION_free(extension);
}

void Sign(X509* certificate, const X509* issuer, EVP_PKEY* issuer_key) {
  X509_set_issuer_name(certificate, X509_get_subject_name(issuer));
  RequireOpenSsl(X509_sign(certificate, issuer_key, EVP_sha256()) > 0, "sign");
}

void SignWith(X509* certificate, const KeyPair& authority) {
  const OwnedCertificate issuer(
      PEM_read_bio_X509(OpenPem(authority.certificate_file, "r").get(), nullptr, nullptr, nullptr),
      X509_free);
  const OwnedKey key(
      PEM_read_bio_PrivateKey(OpenPem(authority.key_file, "r").get(), nullptr, nullptr, nullptr),
      EVP_PKEY_free);
  RequireOpenSsl(issuer && key, "read the authority");
  Sign(certificate, issuer.get(), key.get());
}

}  // namespace

struct CertificateAuthority::Request {
  std::string common_name;
  std::vector<std::string> organisations;
  std::vector<std::pair<int, std::string>> extensions;
  Duration lifetime = kYear;
  unsigned rsa_bits = 0;
};

CertificateAuthority::CertificateAuthority(const std::string& name, unsigned rsa_bits) {
  own_ = Issue({.common_name = name,
                .extensions = {{NID_basic_constraints, "critical,CA:TRUE"},
                               {NID_key_usage, "critical,keyCertSign"}},
                .rsa_bits = rsa_bits});
}

KeyPair CertificateAuthority::IssueServer(const std::string& names,
                                          const std::string& netscape_type) {
  Request request{.common_name = "server",
                  .extensions = {{NID_ext_key_usage, "serverAuth"}, {NID_subject_alt_name, names}}};
  if (!netscape_type.empty())
    request.extensions.emplace_back(NID_netscape_cert_type, netscape_type);
  return Issue(request);
}

KeyPair CertificateAuthority::IssueClient(const std::string& common_name,
                                          const std::vector<std::string>& organisations,
                                          Duration lifetime) {
  return Issue({.common_name = common_name,
                .organisations = organisations,
                .extensions = {{NID_ext_key_usage, "clientAuth"}},
                .lifetime = lifetime});
}

KeyPair CertificateAuthority::Issue(const Request& request) {
  const OwnedKey key(request.rsa_bits > 0 ? EVP_RSA_gen(request.rsa_bits) : EVP_EC_gen("P-256"),
                     EVP_PKEY_free);
  const OwnedCertificate owned(X509_new(), X509_free);
  RequireOpenSsl(key && owned, "make a key");
  X509* certificate = owned.get();
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set(X509_get_serialNumber(certificate), ++issued_);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -kYear / 1s);
  X509_gmtime_adj(X509_getm_notAfter(certificate), request.lifetime / 1s);
  X509_set_pubkey(certificate, key.get());
  for (const std::string& name : request.organisations) AddToSubject(certificate, "O", name);
  AddToSubject(certificate, "CN", request.common_name);
  for (const auto& [kind, value] : request.extensions) AddExtension(certificate, kind, value);
  if (own_.key_file.empty()) {
    Sign(certificate, certificate, key.get());
  } else {
    SignWith(certificate, own_);
  }

  KeyPair pair = {.certificate_file = dir_.Path(fmt::format("{}.crt", issued_)),
                  .key_file = dir_.Path(fmt::format("{}.key", issued_))};
  RequireOpenSsl(PEM_write_bio_X509(OpenPem(pair.certificate_file, "w").get(), certificate) == 1,
                 "write the certificate");
  RequireOpenSsl(PEM_write_bio_PrivateKey(OpenPem(pair.key_file, "w").get(), key.get(), nullptr,
                                          nullptr, 0, nullptr, nullptr) == 1,
                 "write the key");
  return pair;
}

}  // namespace nlc::harness
