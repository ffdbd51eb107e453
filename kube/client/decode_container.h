// The part of decoding that concerns a pod's containers. Call it within CatchMalformed.

#ifndef NLC_KUBE_CLIENT_DECODE_CONTAINER_H_
#define NLC_KUBE_CLIENT_DECODE_CONTAINER_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "kube/objects/readiness_check.h"

namespace nlc::kube {

struct Container {
  std::optional<ReadinessCheck> check;
  uint16_t first_port = 0;  // of those for TCP that it declares
  bool restarts = false;    // which makes an init container a sidecar
};

Container ReadContainer(std::string_view bytes);

}  // namespace nlc::kube

#endif  // NLC_KUBE_CLIENT_DECODE_CONTAINER_H_
