// Where probes may connect. Addresses come from nodes, which are not trusted.

#ifndef NLC_PROBES_ADDRESSES_H_
#define NLC_PROBES_ADDRESSES_H_

#include <optional>
#include <string_view>

#include "base/address.h"

namespace nlc::probes {

// Nothing unless the text is an address that a node or a pod could have.
std::optional<IpAddress> Connectable(std::string_view text, bool allow_loopback);

}  // namespace nlc::probes

#endif  // NLC_PROBES_ADDRESSES_H_
