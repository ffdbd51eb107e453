// What an error from the API server means. That is told from its code, reason and causes alone: its
// message quotes the names of objects, and whatever a webhook chose to say.

#ifndef NLC_KUBE_CLIENT_FAILURE_H_
#define NLC_KUBE_CLIENT_FAILURE_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "kube/client/transport.h"

namespace nlc::kube {

// What the HTTP code alone does not tell.
enum class Refusal : uint8_t {
  kOther,
  kNoSuchObject,          // the server's own 404, not a webhook's
  kNamesake,              // the object of that name has another uid
  kNoPermission,          // RBAC's 403
  kNamespaceTerminating,  // which takes no Events or Evictions
  kDisruptionBudget,      // one refuses an Eviction, or the pod is under two
  kAdmissionFailed,       // a webhook could not be called, so the write never reached etcd
};

struct Failure {
  absl::Status status;
  Refusal refusal = Refusal::kOther;
  bool by_api_server = false;  // and not by a proxy before it
};

// `body` is a Kubernetes Status in either encoding, or else a proxy's text.
Failure ReadFailure(const HttpHead& head, std::string_view body);

}  // namespace nlc::kube

#endif  // NLC_KUBE_CLIENT_FAILURE_H_
