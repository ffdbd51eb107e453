// Certificates and keys in PEM. OpenSSL accepts CRLF and a byte order mark, but not UTF-16.
// Link nlc_pem.

#ifndef NLC_BASE_PEM_H_
#define NLC_BASE_PEM_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

struct x509_st;  // NOLINT(readability-identifier-naming): OpenSSL's X509

namespace nlc {

// The text of the file that `flag` names, or "" if `path` is empty. An error names the flag.
absl::StatusOr<std::string> ReadPemFile(std::string_view flag, const std::string& path);

struct PemChain {
  std::shared_ptr<x509_st> first;  // null if there is none, or it is damaged
  bool damaged = false;            // any of the certificates is
};
PemChain ParsePemChain(std::string_view pem);

// Whether the first key in `pem` is the certificate's. An encrypted key counts as none.
enum class KeyMatch : uint8_t { kNoKey, kOtherKey, kMatches };
KeyMatch MatchPemKey(const x509_st& certificate, std::string_view pem);

}  // namespace nlc

#endif  // NLC_BASE_PEM_H_
