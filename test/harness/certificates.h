// A throwaway certificate authority.

#ifndef NLC_TEST_HARNESS_CERTIFICATES_H_
#define NLC_TEST_HARNESS_CERTIFICATES_H_

#include <string>
#include <vector>

#include "base/time.h"
#include "test/harness/files.h"

namespace nlc::harness {

// Paths of PEM files, which last as long as the authority that issued them.
struct KeyPair {
  std::string certificate_file;
  std::string key_file;
};

class CertificateAuthority {
 public:
  // Its key is on P-256, unless `rsa_bits` are given.
  explicit CertificateAuthority(const std::string& name = "test-ca", unsigned rsa_bits = 0);

  const std::string& certificate_file() const { return own_.certificate_file; }

  // Its common name is "server". The subject alternative names and any nsCertType are in OpenSSL's
  // syntax.
  KeyPair IssueServer(const std::string& names = "IP:127.0.0.1,DNS:localhost",
                      const std::string& netscape_type = "");

  // Kubernetes reads the common name as the user, and the organisations as its groups. A negative
  // lifetime gives a certificate that has already expired.
  KeyPair IssueClient(const std::string& common_name,
                      const std::vector<std::string>& organisations = {},
                      Duration lifetime = kYear);

 private:
  struct Request;
  static constexpr Duration kYear = 365 * 24h;

  KeyPair Issue(const Request& request);

  TempDir dir_;
  int issued_ = 0;
  KeyPair own_;
};

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_CERTIFICATES_H_
