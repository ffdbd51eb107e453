#include "kube/client/decode.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "kube/client/wire_reader.h"
#include "kube/objects/names.h"
#include "kubewire/wire.pb.h"

// NOLINTBEGIN(bugprone-switch-missing-default-case): every other field is skipped.

namespace nlc::kube {
namespace {

std::optional<WallTime> ReadTime(std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  // Years 1 to 9999, which is all that the API can express.
  constexpr int64_t kFirstSecond = -62'135'596'800;
  constexpr int64_t kLastSecond = 253'402'300'799;
  std::chrono::seconds seconds{};
  Duration nanos{};
  ForEachField(bytes, [&](const WireField& field) {
    if (field.number == wire::Time::kSecondsFieldNumber) {
      seconds = std::chrono::seconds(std::clamp(field.integer, kFirstSecond, kLastSecond));
    } else if (field.number == wire::Time::kNanosFieldNumber) {
      nanos = Duration(std::clamp<int64_t>(field.integer, 0, 999'999'999));
    }
  });
  return WallTime(seconds) + std::chrono::floor<WallTime::duration>(nanos);
}

void SortByKey(StringMap& map) {
  std::ranges::sort(map, [](const auto& a, const auto& b) { return *a.first < *b.first; });
  map.shrink_to_fit();
}

struct MetaView {
  Identity identity;
  int64_t generation = 0;
  WallTime created;
  bool deleted = false;
};

// Labels, and our own annotations, are read only if the caller passes a map for them.
MetaView ReadMeta(std::string_view bytes, StringMap* annotations = nullptr,
                  StringMap* labels = nullptr) {
  const auto add = [](StringMap* map, std::string_view pair, std::string_view prefix) {
    if (map == nullptr) return;
    const std::string_view key = BytesOfField(pair, wire::Pair::kKeyFieldNumber);
    if (!key.starts_with(prefix)) return;
    map->emplace_back(key, BytesOfField(pair, wire::Pair::kValueFieldNumber));
  };
  MetaView meta;
  ForEachField(bytes, [&](const WireField& field) {
    switch (field.number) {
      case wire::Meta::kNameFieldNumber:
        meta.identity.name = field.bytes;
        break;
      case wire::Meta::kNameSpaceFieldNumber:
        meta.identity.name_space = field.bytes;
        break;
      case wire::Meta::kUidFieldNumber:
        meta.identity.uid = field.bytes;
        break;
      case wire::Meta::kVersionFieldNumber:
        meta.identity.version = field.bytes;
        break;
      case wire::Meta::kGenerationFieldNumber:
        meta.generation = field.integer;
        break;
      case wire::Meta::kCreatedFieldNumber:
        meta.created = ReadTime(field.bytes).value_or(WallTime());
        break;
      case wire::Meta::kDeletedFieldNumber:
        meta.deleted = !field.bytes.empty();
        break;
      case wire::Meta::kLabelsFieldNumber:
        add(labels, field.bytes, "");
        break;
      case wire::Meta::kAnnotationsFieldNumber:
        add(annotations, field.bytes, kOurPrefix);
        break;
    }
  });
  return meta;
}

MetaView ReadMetadata(std::string_view bytes, Metadata& out, StringMap* labels = nullptr) {
  const MetaView meta = ReadMeta(bytes, &out.annotations, labels);
  out.name = meta.identity.name;
  out.uid = meta.identity.uid;
  out.version = meta.identity.version;
  SortByKey(out.annotations);
  return meta;
}

struct ConditionView {
  std::string_view type;
  ConditionStatus status = ConditionStatus::kAbsent;
  std::string_view reason;
  std::string_view message;
  std::string_view last_heartbeat;
  std::string_view last_transition;
};

// The API does not validate a condition's status. One that makes no sense counts as absent, which
// is neither healthy nor a reason to evict.
ConditionStatus StatusNamed(std::string_view name) {
  using enum ConditionStatus;
  for (const ConditionStatus status : {kTrue, kFalse, kUnknown}) {
    if (name == Name(status)) return status;
  }
  return kAbsent;
}

ConditionView ReadCondition(std::string_view bytes) {
  using Wire = wire::Condition;
  ConditionView condition;
  ForEachField(bytes, [&](const WireField& field) {
    switch (field.number) {
      case Wire::kTypeFieldNumber:
        condition.type = field.bytes;
        break;
      case Wire::kStatusFieldNumber:
        condition.status = StatusNamed(field.bytes);
        break;
      case Wire::kReasonFieldNumber:
        condition.reason = field.bytes;
        break;
      case Wire::kMessageFieldNumber:
        condition.message = field.bytes;
        break;
      case Wire::kLastHeartbeatFieldNumber:
        condition.last_heartbeat = field.bytes;
        break;
      case Wire::kLastTransitionFieldNumber:
        condition.last_transition = field.bytes;
        break;
    }
  });
  return condition;
}

Taint ReadTaint(std::string_view bytes) {
  using Wire = wire::Node::Taint;
  Taint taint;
  ForEachField(bytes, [&](const WireField& field) {
    switch (field.number) {
      case Wire::kKeyFieldNumber:
        taint.key = field.bytes;
        break;
      case Wire::kValueFieldNumber:
        taint.value = field.bytes;
        break;
      case Wire::kEffectFieldNumber:
        taint.effect = field.bytes;
        break;
      case Wire::kAddedFieldNumber:
        taint.time_added = ReadTime(field.bytes);
        break;
    }
  });
  return taint;
}

SystemInfo ReadSystemInfo(std::string_view bytes) {
  using Wire = wire::Node::System;
  SystemInfo info;
  ForEachField(bytes, [&](const WireField& field) {
    switch (field.number) {
      case Wire::kMachineIdFieldNumber:
        info.machine_id = field.bytes;
        break;
      case Wire::kSystemUuidFieldNumber:
        info.system_uuid = field.bytes;
        break;
      case Wire::kBootIdFieldNumber:
        info.boot_id = field.bytes;
        break;
      case Wire::kKernelVersionFieldNumber:
        info.kernel_version = field.bytes;
        break;
      case Wire::kOsImageFieldNumber:
        info.os_image = field.bytes;
        break;
      case Wire::kContainerRuntimeVersionFieldNumber:
        info.container_runtime_version = field.bytes;
        break;
      case Wire::kKubeletVersionFieldNumber:
        info.kubelet_version = field.bytes;
        break;
      case Wire::kOperatingSystemFieldNumber:
        info.operating_system = field.bytes;
        break;
      case Wire::kArchitectureFieldNumber:
        info.architecture = field.bytes;
        break;
    }
  });
  return info;
}

std::pair<Symbol, Symbol> ReadResource(std::string_view bytes) {
  using Wire = wire::Node::Resource;
  return {BytesOfField(bytes, Wire::kNameFieldNumber),
          BytesOfField(BytesOfField(bytes, Wire::kQuantityFieldNumber),
                       Wire::Quantity::kTextFieldNumber)};
}

NodeCondition ReadNodeCondition(std::string_view bytes) {
  constexpr size_t kLongestMessage = 512;
  const ConditionView view = ReadCondition(bytes);
  return {.type = view.type,
          .status = view.status,
          .reason = view.reason,
          .message = view.message.substr(0, kLongestMessage),
          .last_heartbeat = ReadTime(view.last_heartbeat),
          .last_transition = ReadTime(view.last_transition)};
}

void ReadNodeSpec(std::string_view bytes, Node& node) {
  using Wire = wire::Node::Spec;
  ForEachField(bytes, [&](const WireField& field) {
    switch (field.number) {
      case Wire::kUnschedulableFieldNumber:
        node.unschedulable = field.integer != 0;
        break;
      case Wire::kTaintsFieldNumber:
        node.taints.push_back(ReadTaint(field.bytes));
        break;
    }
  });
}

void ReadNodeStatus(std::string_view bytes, Node& node) {
  using Wire = wire::Node::Status;
  StringMap capacity;
  StringMap allocatable;
  ForEachField(bytes, [&](const WireField& field) {
    switch (field.number) {
      case Wire::kCapacityFieldNumber:
        capacity.push_back(ReadResource(field.bytes));
        break;
      case Wire::kAllocatableFieldNumber:
        allocatable.push_back(ReadResource(field.bytes));
        break;
      case Wire::kConditionsFieldNumber:
        node.conditions.push_back(ReadNodeCondition(field.bytes));
        break;
      case Wire::kSystemFieldNumber:
        node.system = ReadSystemInfo(field.bytes);
        break;
    }
  });
  SortByKey(capacity);
  SortByKey(allocatable);
  node.capacity = Interned<StringMap>(capacity);
  node.allocatable = Interned<StringMap>(allocatable);
  node.conditions.shrink_to_fit();
}

Toleration::Operator OperatorNamed(std::string_view name) {
  using enum Toleration::Operator;
  if (name == "Exists") return kExists;
  return name.empty() || name == "Equal" ? kEqual : kOther;
}

Toleration ReadToleration(std::string_view bytes) {
  using Wire = wire::Pod::Toleration;
  Toleration toleration;
  ForEachField(bytes, [&](const WireField& field) {
    switch (field.number) {
      case Wire::kKeyFieldNumber:
        toleration.key = field.bytes;
        break;
      case Wire::kOpFieldNumber:
        toleration.op = OperatorNamed(field.bytes);
        break;
      case Wire::kValueFieldNumber:
        toleration.value = field.bytes;
        break;
      case Wire::kEffectFieldNumber:
        toleration.effect = field.bytes;
        break;
      case Wire::kSecondsFieldNumber:
        toleration.seconds = field.integer;
        break;
    }
  });
  return toleration;
}

using ReadinessGates = absl::InlinedVector<std::string_view, 2>;

ReadinessGates ReadPodSpec(std::string_view bytes, Pod& pod) {
  using Wire = wire::Pod::Spec;
  std::vector<Toleration> tolerations;
  ReadinessGates gates;
  ForEachField(bytes, [&](const WireField& field) {
    switch (field.number) {
      case Wire::kNodeFieldNumber:
        pod.node = field.bytes;
        break;
      case Wire::kTolerationsFieldNumber:
        tolerations.push_back(ReadToleration(field.bytes));
        break;
      case Wire::kReadinessGatesFieldNumber:
        gates.push_back(
            BytesOfField(field.bytes, wire::Pod::ReadinessGate::kConditionTypeFieldNumber));
        break;
    }
  });
  pod.tolerations = Interned<std::vector<Toleration>>(tolerations);
  return gates;
}

void ReadPodStatus(std::string_view bytes, ReadinessGates unmet, Pod& pod) {
  absl::InlinedVector<std::string_view, 8> types;
  ForEachField(bytes, [&](const WireField& field) {
    if (field.number != wire::Pod::Status::kConditionsFieldNumber) return;
    const ConditionView condition = ReadCondition(field.bytes);
    // A status may repeat a type. Kubernetes reads, and our patches change, only the first.
    const bool matters = condition.type == kReady || condition.type == kContainersReady ||
                         condition.type == kDisruptionTarget;
    if (std::ranges::find(types, condition.type) != types.end()) return;
    if (matters) types.push_back(condition.type);
    const bool is_true = condition.status == ConditionStatus::kTrue;
    if (is_true) unmet.erase(std::remove(unmet.begin(), unmet.end(), condition.type), unmet.end());
    if (condition.type == kReady) {
      pod.ready = condition.status;
      pod.marked_by_us = pod.ready == ConditionStatus::kFalse && condition.reason == kPodMarkReason;
    } else if (condition.type == kContainersReady) {
      pod.containers_ready = is_true;
    } else if (condition.type == kPodScheduled && is_true) {
      pod.bound = std::max(pod.bound, ReadTime(condition.last_transition).value_or(pod.bound));
    } else if (condition.type == kDisruptionTarget && is_true) {
      pod.disruption_target = true;
      pod.taint_eviction_target = condition.reason == kDeletionByTaintManager;
    }
  });
  pod.readiness_gates_pass = unmet.empty();
}

std::vector<ApiStatus::Cause> ReadCauses(std::string_view details) {
  using Wire = wire::Status::Cause;
  std::vector<ApiStatus::Cause> causes;
  ForEachField(details, [&](const WireField& field) {
    if (field.number != wire::Status::Details::kCausesFieldNumber) return;
    causes.push_back({std::string(BytesOfField(field.bytes, Wire::kReasonFieldNumber)),
                      std::string(BytesOfField(field.bytes, Wire::kFieldFieldNumber))});
  });
  return causes;
}

// The three fields that every kind of object has at its top.
struct Parts {
  explicit Parts(std::string_view object) {
    ForEachField(object, [this](const WireField& field) {
      switch (field.number) {
        case wire::Node::kMetaFieldNumber:
          meta = field.bytes;
          break;
        case wire::Node::kSpecFieldNumber:
          spec = field.bytes;
          break;
        case wire::Node::kStatusFieldNumber:
          status = field.bytes;
          break;
      }
    });
  }

  std::string_view meta;
  std::string_view spec;
  std::string_view status;
};

template <typename Object, typename Reader>
absl::StatusOr<Object> DecodeWith(std::string_view kind, std::string_view bytes, Reader read) {
  return CatchMalformed(kind, [&]() -> absl::StatusOr<Object> {
    Object object;
    read(Parts(bytes), object);
    const Identity id = object.identity();
    if (id.name.empty() || id.uid.empty() || id.version.empty()) {
      return absl::DataLossError(fmt::format("a {} lacks its name, uid or version", kind));
    }
    return object;
  });
}

}  // namespace

absl::StatusOr<std::string_view> Unwrap(std::string_view enveloped) {
  return CatchMalformed("envelope", [&]() -> absl::StatusOr<std::string_view> {
    if (!enveloped.starts_with(kEnvelopeMagic)) {
      return absl::DataLossError("an object lacks the Kubernetes protobuf prefix");
    }
    return BytesOfField(enveloped.substr(kEnvelopeMagic.size()),
                        wire::Envelope::kObjectFieldNumber);
  });
}

template <>
absl::StatusOr<Node> Decode(std::string_view bytes) {
  return DecodeWith<Node>("Node", bytes, [](const Parts& parts, Node& node) {
    node.created = ReadMetadata(parts.meta, node, &node.labels).created;
    SortByKey(node.labels);
    ReadNodeSpec(parts.spec, node);
    ReadNodeStatus(parts.status, node);
  });
}

template <>
absl::StatusOr<Lease> Decode(std::string_view bytes) {
  return DecodeWith<Lease>("Lease", bytes, [](const Parts& parts, Lease& lease) {
    ReadMetadata(parts.meta, lease);
    lease.holder = BytesOfField(parts.spec, wire::Lease::Spec::kHolderFieldNumber);
    lease.renew_time = ReadTime(BytesOfField(parts.spec, wire::Lease::Spec::kRenewedFieldNumber));
  });
}

template <>
absl::StatusOr<Pod> Decode(std::string_view bytes) {
  return DecodeWith<Pod>("Pod", bytes, [](const Parts& parts, Pod& pod) {
    const MetaView meta = ReadMeta(parts.meta);
    static_cast<PodText&>(pod) =
        PodText(meta.identity.name, meta.identity.uid, meta.identity.version);
    pod.name_space = meta.identity.name_space;
    pod.generation = static_cast<uint32_t>(meta.generation);
    pod.bound = meta.created;
    pod.terminating = meta.deleted;
    ReadPodStatus(parts.status, ReadPodSpec(parts.spec, pod), pod);
  });
}

template <>
absl::StatusOr<ConfigMap> Decode(std::string_view bytes) {
  return DecodeWith<ConfigMap>("ConfigMap", bytes, [](const Parts& parts, ConfigMap& config_map) {
    ReadMetadata(parts.meta, config_map);
  });
}

absl::StatusOr<std::string_view> DecodeVersion(std::string_view bytes) {
  return CatchMalformed("object", [&]() -> absl::StatusOr<std::string_view> {
    const std::string_view version =
        BytesOfField(Parts(bytes).meta, wire::Meta::kVersionFieldNumber);
    if (version.empty()) return absl::DataLossError("an object lacks its version");
    return version;
  });
}

absl::StatusOr<ApiStatus> DecodeStatus(std::string_view bytes) {
  return CatchMalformed("Status", [&]() -> absl::StatusOr<ApiStatus> {
    ApiStatus status;
    ForEachField(bytes, [&](const WireField& field) {
      switch (field.number) {
        case wire::Status::kMessageFieldNumber:
          status.message = field.bytes;
          break;
        case wire::Status::kReasonFieldNumber:
          status.reason = field.bytes;
          break;
        case wire::Status::kDetailsFieldNumber:
          status.kind = BytesOfField(field.bytes, wire::Status::Details::kKindFieldNumber);
          status.causes = ReadCauses(field.bytes);
          break;
        case wire::Status::kCodeFieldNumber:
          status.code = static_cast<int>(field.integer);
          break;
      }
    });
    return status;
  });
}

}  // namespace nlc::kube

// NOLINTEND(bugprone-switch-missing-default-case)
