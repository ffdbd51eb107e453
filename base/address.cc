#include "base/address.h"

#include <arpa/inet.h>

#include <charconv>

#include "base/status.h"

namespace nlc {

absl::StatusOr<HostAndPort> SplitAddress(std::string_view address) {
  const size_t colon = address.rfind(':');
  const std::string_view host = address.substr(0, colon);
  const bool bare_ipv6 = host.find(':') != std::string_view::npos && WithoutBrackets(host) == host;
  if (colon == std::string_view::npos || bare_ipv6) {
    return InvalidArgument("expected HOST:PORT, [IPV6]:PORT or :PORT");
  }
  HostAndPort result{.host = std::string(host)};
  const char* const end = address.data() + address.size();
  const auto [stop, error] = std::from_chars(address.data() + colon + 1, end, result.port);
  if (error != std::errc() || stop != end) {
    return InvalidArgument("the port must be a number from 0 to 65535");
  }
  return result;
}

std::string_view WithoutBrackets(std::string_view host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

std::optional<IpAddress> ParseIp(std::string_view host) {
  const std::string text(WithoutBrackets(host));
  const bool v6 = text.find(':') != std::string::npos;
  IpAddress address{.bits = v6 ? 128U : 32U};
  if (inet_pton(v6 ? AF_INET6 : AF_INET, text.c_str(), address.bytes.data()) != 1)
    return std::nullopt;
  return address;
}

bool IsLoopback(std::string_view host) {
  const std::optional<IpAddress> ip = ParseIp(host);
  if (!ip) return host == "localhost";
  return ip->bits == 32 ? ip->bytes[0] == IN_LOOPBACKNET
                        : ip->bytes == std::to_array(in6addr_loopback.s6_addr);
}

}  // namespace nlc
