// Kubernetes' rules for names. Each error quotes the text and says what is allowed.

#ifndef NLC_KUBE_OBJECTS_VALIDATION_H_
#define NLC_KUBE_OBJECTS_VALIDATION_H_

#include <string_view>

#include "absl/status/status.h"

namespace nlc::kube {

// The name of a namespace: an RFC 1123 label.
absl::Status ValidateNamespace(std::string_view text);

// The name of a Node, a Lease or a ConfigMap: an RFC 1123 subdomain.
absl::Status ValidateObjectName(std::string_view text);

// The key of a label or a taint, or the type of a condition: "name" or "example.com/name".
absl::Status ValidateKey(std::string_view text);

// It may be empty.
absl::Status ValidateLabelValue(std::string_view text);

}  // namespace nlc::kube

#endif  // NLC_KUBE_OBJECTS_VALIDATION_H_
