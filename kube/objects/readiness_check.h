// A container's readiness probe. These are not cached: they are read when a node falls silent.

#ifndef NLC_KUBE_OBJECTS_READINESS_CHECK_H_
#define NLC_KUBE_OBJECTS_READINESS_CHECK_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"

namespace nlc::kube {

struct ReadinessCheck {
  enum class Kind : uint8_t { kExec, kHttp, kHttps, kTcp, kGrpc };

  Kind kind = Kind::kExec;
  uint16_t port = 0;  // 0 if it names a port that its container does not have
  std::string host;   // empty for the pod's own address
  std::string path;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string grpc_service;
  Duration period = 10s;
  Duration timeout = 1s;
  int success_threshold = 1;
  int failure_threshold = 3;
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_OBJECTS_READINESS_CHECK_H_
