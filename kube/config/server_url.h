// Addresses of API servers and proxies. No error quotes a URL, as it may hold a password.

#ifndef NLC_KUBE_CONFIG_SERVER_URL_H_
#define NLC_KUBE_CONFIG_SERVER_URL_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nlc::kube {

struct ServerUrl {
  // The URL again, with no final slash.
  std::string ToString() const;
  std::string Authority() const;

  bool tls = false;
  std::string host;  // in lower case; an IPv6 address has its brackets
  std::string port;
  std::string prefix;
};

// `assume_tls` decides the scheme of a bare host:port.
absl::StatusOr<ServerUrl> ParseServerUrl(const std::string& text, bool assume_tls = true);

// A name or address as the host of a URL.
std::string BracketIpv6(std::string_view host);

// The URL of an HTTP, HTTPS or SOCKS5 proxy, as libcurl should be given it.
absl::StatusOr<std::string> ParseProxyUrl(const std::string& text);

// Whether the server is on loopback or listed in `no_proxy`, whose entries are as Go reads them:
// `*`, addresses, CIDR blocks, domains and `.subdomains`, with an optional port. The matching is
// ours because libcurl's rules differ from kubectl's.
bool BypassesProxy(const ServerUrl& server, std::string_view no_proxy);

}  // namespace nlc::kube

#endif  // NLC_KUBE_CONFIG_SERVER_URL_H_
