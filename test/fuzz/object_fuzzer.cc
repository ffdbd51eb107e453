// The input is given to every decoder. Each must give kDataLoss, or an object that has an identity
// and whose times can be written back.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "base/status.h"
#include "base/time.h"
#include "kube/decode.h"
#include "kube/objects.h"

namespace nlc::kube {
namespace {

void Require(bool invariant) {
  if (!invariant) std::abort();
}

void RequireNoOtherError(const absl::Status& status) {
  Require(status.ok() || absl::IsDataLoss(status));
}

void RequireWritable(std::optional<WallTime> time) {
  Require(!time || ParseTime(FormatMicroTime(*time)) == time);
}

template <typename Object>
absl::StatusOr<Object> DecodeChecked(std::string_view bytes) {
  absl::StatusOr<Object> object = Decode<Object>(bytes);
  RequireNoOtherError(object.status());
  if (object.ok()) {
    const Identity id = object->identity();
    Require(!id.name.empty() && !id.uid.empty() && !id.version.empty());
    // A relist tells what has changed by comparing.
    Require(object == Decode<Object>(bytes));
  }
  return object;
}

void FuzzObject(std::string_view bytes) {
  if (const auto node = DecodeChecked<Node>(bytes); node.ok()) {
    RequireWritable(node->created);
    for (const Taint& taint : node->taints) RequireWritable(taint.time_added);
    for (const NodeCondition& condition : node->conditions) {
      RequireWritable(condition.last_heartbeat);
      RequireWritable(condition.last_transition);
    }
  }
  if (const auto pod = DecodeChecked<Pod>(bytes); pod.ok()) RequireWritable(pod->bound);
  if (const auto lease = DecodeChecked<Lease>(bytes); lease.ok()) {
    RequireWritable(lease->renew_time);
    Require(DecodeVersion(bytes).value_or("") == lease->version);
  }
  DecodeChecked<ConfigMap>(bytes).IgnoreError();
  RequireNoOtherError(DecodeVersion(bytes).status());
  RequireNoOtherError(DecodeStatus(bytes).status());
  RequireNoOtherError(Unwrap(bytes).status());
}

}  // namespace
}  // namespace nlc::kube

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  nlc::kube::FuzzObject({reinterpret_cast<const char*>(data), size});
  return 0;
}
