#include "probes/addresses.h"

#include <netinet/in.h>

#include <cstring>

namespace nlc::probes {

std::optional<IpAddress> Connectable(std::string_view text, bool allow_loopback) {
  const std::optional<IpAddress> ip = ParseIp(text);
  if (!ip || text.find('\0') != std::string_view::npos) return std::nullopt;
  if (IsLoopback(text)) return allow_loopback ? ip : std::nullopt;
  const auto& bytes = ip->bytes;
  bool refused = false;
  if (ip->bits == 32) {
    // Unspecified, link-local, and multicast with all that is above it.
    refused = bytes[0] == 0 || (bytes[0] == 169 && bytes[1] == 254) || bytes[0] >= 224;
  } else {
    in6_addr v6{};
    std::memcpy(&v6, bytes.data(), sizeof v6);
    // An IPv4 address in disguise would get past the test above.
    refused = IN6_IS_ADDR_UNSPECIFIED(&v6) || IN6_IS_ADDR_LINKLOCAL(&v6) ||
              IN6_IS_ADDR_MULTICAST(&v6) || IN6_IS_ADDR_V4MAPPED(&v6) || IN6_IS_ADDR_V4COMPAT(&v6);
  }
  return refused ? std::nullopt : ip;
}

}  // namespace nlc::probes
