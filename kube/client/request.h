// Requests and responses in Kubernetes' terms. Names become a URL here and nowhere else.

#ifndef NLC_KUBE_CLIENT_REQUEST_H_
#define NLC_KUBE_CLIENT_REQUEST_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "base/time.h"
#include "kube/client/transport.h"
#include "kube/client/write_gate.h"

namespace nlc::kube {

inline constexpr std::string_view kProtobuf = "application/vnd.kubernetes.protobuf";
inline constexpr std::string_view kJson = "application/json";
inline constexpr std::string_view kMergePatch = "application/merge-patch+json";
inline constexpr std::string_view kStrategicMergePatch = "application/strategic-merge-patch+json";

// The limit on one object, one watch frame and one buffered response. etcd stores 1.5 MiB at most.
inline constexpr size_t kMaxObjectBytes = size_t{16} << 20U;

struct Resource {
  std::string_view group;  // empty for the core group; the version is always v1
  std::string_view plural;
};
inline constexpr Resource kNodes = {"", "nodes"};
inline constexpr Resource kPods = {"", "pods"};
inline constexpr Resource kEvents = {"", "events"};
inline constexpr Resource kConfigMaps = {"", "configmaps"};
inline constexpr Resource kLeases = {"coordination.k8s.io", "leases"};

enum class Verb : uint8_t { kGet, kList, kWatch, kCreate, kUpdate, kPatch, kDelete };

std::string_view Name(Verb verb);
inline bool IsWrite(Verb verb) { return verb >= Verb::kCreate; }

struct Request {
  Verb verb = Verb::kGet;
  Resource resource;
  std::string name_space;
  std::string name;
  std::string_view subresource;
  std::vector<std::pair<std::string_view, std::string>> query;

  std::string_view accept = kProtobuf;
  std::string_view content_type = kJson;
  std::string body;

  Duration timeout = 10s;
  Authority authority = Authority::kLeader;  // for writes
  Instant send_by = kNever;  // a write that has not left by then is stopped at the gate
  bool metered = true;       // false if the caller limits its own rate
  bool fresh_connection = false;
};

HttpRequest ToHttp(const Request& request);

// The RBAC rule that the request needs, in words: "patch nodes/status".
std::string Permission(const Request& request);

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

struct Response {
  // kNotFound, kAborted (409), kOutOfRange (410), kInvalidArgument (400, 422), kUnauthenticated,
  // kPermissionDenied, kResourceExhausted (429), kInternal (5xx), kUnavailable (no answer from an
  // API server), kDeadlineExceeded, kDataLoss (a body that cannot be read), and
  // kFailedPrecondition for a write that the gate stopped.
  absl::Status status;
  int code = 0;  // 0 if no response arrived
  Refusal refusal = Refusal::kOther;
  bool refused_by_api_server = false;  // and not by a proxy before it
  std::string body;
  std::optional<Duration> retry_after;
  Instant sent;
};

// The status that stands for an HTTP code and the server's explanation.
absl::Status StatusOfCode(int code, std::string_view message);

// In failure.cc: sets the status and the refusal of an error from its code and its body, which is a
// Kubernetes Status in either encoding, or else a proxy's text.
void ReadFailure(std::string_view content_type, Response& response);

}  // namespace nlc::kube

#endif  // NLC_KUBE_CLIENT_REQUEST_H_
