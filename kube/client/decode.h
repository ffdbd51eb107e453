// Protobuf to our small structs. Unwanted fields are skipped without being copied, and any input
// gives either a value or kDataLoss.

#ifndef NLC_KUBE_CLIENT_DECODE_H_
#define NLC_KUBE_CLIENT_DECODE_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "kube/objects/objects.h"
#include "kube/objects/readiness_check.h"

namespace nlc::kube {

// The object inside a response body or a watch event.
absl::StatusOr<std::string_view> Unwrap(std::string_view enveloped);

// Defined for Node, Lease, Pod and ConfigMap.
template <typename Object>
absl::StatusOr<Object> Decode(std::string_view bytes);

// Of all the pod's containers. kNotFound if it has another uid.
absl::StatusOr<std::vector<ReadinessCheck>> DecodeReadinessChecks(std::string_view pod,
                                                                  std::string_view uid);

// The resourceVersion of any object, or of a bookmark.
absl::StatusOr<std::string_view> DecodeVersion(std::string_view bytes);

// The server's account of a failure.
struct ApiStatus {
  struct Cause {
    std::string reason;
    std::string field;
    std::string message;
  };

  int code = 0;
  std::string message;
  std::string reason;
  std::string kind;  // of the object, which only the server itself fills in
  std::vector<Cause> causes;
};
absl::StatusOr<ApiStatus> DecodeStatus(std::string_view bytes);

}  // namespace nlc::kube

#endif  // NLC_KUBE_CLIENT_DECODE_H_
