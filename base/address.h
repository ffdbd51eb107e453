// Network addresses as text. Nothing here resolves a name.

#ifndef NLC_BASE_ADDRESS_H_
#define NLC_BASE_ADDRESS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nlc {

struct HostAndPort {
  std::string host;  // may be empty; an IPv6 address keeps its brackets
  uint16_t port = 0;
};

struct IpAddress {
  std::array<uint8_t, 16> bytes{};
  size_t bits = 0;  // 32 or 128
};

absl::StatusOr<HostAndPort> SplitAddress(std::string_view address);

// These take a host with or without brackets.
std::string_view WithoutBrackets(std::string_view host);
std::optional<IpAddress> ParseIp(std::string_view host);
bool IsLoopback(std::string_view host);  // "localhost", 127.0.0.0/8 or ::1

}  // namespace nlc

#endif  // NLC_BASE_ADDRESS_H_
