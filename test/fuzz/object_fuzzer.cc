// The input is given to every decoder. Each must give kDataLoss, or an object that has an identity
// and whose times can be written back.

#include <climits>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "base/status.h"
#include "base/time.h"
#include "kube/client/decode.h"
#include "kube/objects/objects.h"

namespace nlc::kube {
namespace {

void RequireOfObject(bool invariant) {
  if (!invariant) std::abort();
}

void RequireOfObjectNoOtherError(const absl::Status& status) {
  RequireOfObject(status.ok() || absl::IsDataLoss(status));
}

void RequireOfObjectWritable(std::optional<WallTime> time) {
  RequireOfObject(!time || ParseTime(FormatMicroTime(*time)) == time);
}

template <typename Object>
absl::StatusOr<Object> DecodeChecked(std::string_view bytes) {
  absl::StatusOr<Object> object = Decode<Object>(bytes);
  RequireOfObjectNoOtherError(object.status());
  if (object.ok()) {
    const Identity id = object->identity();
    RequireOfObject(!id.name.empty() && !id.uid.empty() && !id.version.empty());
    // A relist tells what has changed by comparing.
    RequireOfObject(object == Decode<Object>(bytes));
  }
  return object;
}

// A period of zero would make the checker spin.
void FuzzReadinessChecks(std::string_view bytes, const Pod& pod) {
  const auto checks = DecodeReadinessChecks(bytes, pod.uid());
  // The cache cuts a uid that is too long, and the pod is then taken for a namesake.
  if (absl::IsNotFound(checks.status()) && pod.uid().size() == UCHAR_MAX) return;
  RequireOfObject(checks.ok() && (!pod.checkable || !checks->empty()));
  for (const ReadinessCheck& check : *checks) {
    RequireOfObject(check.period >= 1s && check.timeout >= 1s);
    RequireOfObject(!pod.checkable || check.port != 0);
  }
}

void FuzzObject(std::string_view bytes) {
  if (const auto node = DecodeChecked<Node>(bytes); node.ok()) {
    RequireOfObjectWritable(node->created);
    for (const Taint& taint : node->taints) RequireOfObjectWritable(taint.time_added);
    for (const NodeCondition& condition : node->conditions) {
      RequireOfObjectWritable(condition.last_heartbeat);
      RequireOfObjectWritable(condition.last_transition);
    }
  }
  if (const auto pod = DecodeChecked<Pod>(bytes); pod.ok()) {
    RequireOfObjectWritable(pod->bound);
    FuzzReadinessChecks(bytes, *pod);
  }
  DecodeReadinessChecks(bytes, "").IgnoreError();
  if (const auto lease = DecodeChecked<Lease>(bytes); lease.ok()) {
    RequireOfObjectWritable(lease->renew_time);
    RequireOfObject(DecodeVersion(bytes).value_or("") == lease->version);
  }
  DecodeChecked<ConfigMap>(bytes).IgnoreError();
  RequireOfObjectNoOtherError(DecodeVersion(bytes).status());
  RequireOfObjectNoOtherError(DecodeStatus(bytes).status());
  RequireOfObjectNoOtherError(Unwrap(bytes).status());
}

}  // namespace
}  // namespace nlc::kube

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  nlc::kube::FuzzObject({reinterpret_cast<const char*>(data), size});
  return 0;
}
