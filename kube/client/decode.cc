#include "kube/client/decode.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "kube/client/decode_container.h"
#include "kube/client/wire_reader.h"
#include "kube/objects/names.h"
#include "kubewire/wire.pb.h"

namespace nlc::kube {
namespace {

std::optional<WallTime> ReadTime(std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  // Years 1 to 9999, which is all that the API can express.
  constexpr int64_t kFirstSecond = -62'135'596'800;
  constexpr int64_t kLastSecond = 253'402'300'799;
  int64_t seconds = 0;
  int64_t nanos = 0;
  Unpack(bytes, Field<wire::Time::kSecondsFieldNumber>(seconds),
         Field<wire::Time::kNanosFieldNumber>(nanos));
  return WallTime(std::chrono::seconds(std::clamp(seconds, kFirstSecond, kLastSecond))) +
         std::chrono::floor<WallTime::duration>(
             Duration(std::clamp<int64_t>(nanos, 0, 999'999'999)));
}

void SortByKey(StringMap& map) {
  std::ranges::sort(map, [](const auto& a, const auto& b) { return *a.first < *b.first; });
  map.shrink_to_fit();
}

std::pair<std::string_view, std::string_view> ReadPair(std::string_view bytes) {
  std::pair<std::string_view, std::string_view> pair;
  Unpack(bytes, Field<wire::Pair::kKeyFieldNumber>(pair.first),
         Field<wire::Pair::kValueFieldNumber>(pair.second));
  return pair;
}

struct MetaView {
  Identity identity;
  int64_t generation = 0;
  WallTime created;
  std::string_view deleted;
  int64_t deletion_grace_seconds = -1;
  std::string_view owner_kind;  // of its controlling owner
  std::string_view owner_name;
  std::string_view template_hash;
  std::string_view withdraw;  // the value of that annotation
  bool safe_to_run_twice = false;
};

// Labels, and our own annotations, are read only if the caller passes a map for them.
MetaView ReadMeta(std::string_view bytes, StringMap* annotations = nullptr,
                  StringMap* labels = nullptr) {
  using Wire = wire::Meta;
  MetaView meta;
  std::string_view created;
  const auto read_label = [&](std::string_view pair) {
    const auto [key, value] = ReadPair(pair);
    if (labels != nullptr) labels->emplace_back(key, value);
    if (key == "pod-template-hash") meta.template_hash = value;
  };
  const auto read_annotation = [&](std::string_view pair) {
    const auto [key, value] = ReadPair(pair);
    if (annotations != nullptr && key.starts_with(kOurPrefix))
      annotations->emplace_back(key, value);
    if (key == kWithdrawAnnotation) meta.withdraw = value;
    meta.safe_to_run_twice |=
        value == "true" && std::ranges::count(kSafeToRunTwiceAnnotations, key) > 0;
  };
  const auto read_owner = [&](std::string_view owner) {
    bool controls = false;
    Unpack(owner, Field<Wire::Owner::kControllerFieldNumber>(controls));
    if (!controls) return;
    Unpack(owner, Field<Wire::Owner::kKindFieldNumber>(meta.owner_kind),
           Field<Wire::Owner::kNameFieldNumber>(meta.owner_name));
  };
  Unpack(bytes, Field<Wire::kNameFieldNumber>(meta.identity.name),
         Field<Wire::kNameSpaceFieldNumber>(meta.identity.name_space),
         Field<Wire::kUidFieldNumber>(meta.identity.uid),
         Field<Wire::kVersionFieldNumber>(meta.identity.version),
         Field<Wire::kGenerationFieldNumber>(meta.generation),
         Field<Wire::kCreatedFieldNumber>(created), Field<Wire::kDeletedFieldNumber>(meta.deleted),
         Field<Wire::kOwnersFieldNumber>(read_owner), Field<Wire::kLabelsFieldNumber>(read_label),
         Field<Wire::kDeletionGraceSecondsFieldNumber>(meta.deletion_grace_seconds),
         Field<Wire::kAnnotationsFieldNumber>(read_annotation));
  meta.created = ReadTime(created).value_or(WallTime());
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
  std::string_view status;
  Unpack(bytes, Field<Wire::kTypeFieldNumber>(condition.type),
         Field<Wire::kStatusFieldNumber>(status), Field<Wire::kReasonFieldNumber>(condition.reason),
         Field<Wire::kMessageFieldNumber>(condition.message),
         Field<Wire::kLastHeartbeatFieldNumber>(condition.last_heartbeat),
         Field<Wire::kLastTransitionFieldNumber>(condition.last_transition));
  condition.status = StatusNamed(status);
  return condition;
}

Taint ReadTaint(std::string_view bytes) {
  using Wire = wire::Node::Taint;
  Taint taint;
  std::string_view added;
  Unpack(bytes, Field<Wire::kKeyFieldNumber>(taint.key),
         Field<Wire::kValueFieldNumber>(taint.value), Field<Wire::kEffectFieldNumber>(taint.effect),
         Field<Wire::kAddedFieldNumber>(added));
  taint.time_added = ReadTime(added);
  return taint;
}

SystemInfo ReadSystemInfo(std::string_view bytes) {
  using Wire = wire::Node::System;
  SystemInfo info;
  Unpack(bytes, Field<Wire::kMachineIdFieldNumber>(info.machine_id),
         Field<Wire::kSystemUuidFieldNumber>(info.system_uuid),
         Field<Wire::kBootIdFieldNumber>(info.boot_id),
         Field<Wire::kKernelVersionFieldNumber>(info.kernel_version),
         Field<Wire::kOsImageFieldNumber>(info.os_image),
         Field<Wire::kContainerRuntimeVersionFieldNumber>(info.container_runtime_version),
         Field<Wire::kKubeletVersionFieldNumber>(info.kubelet_version),
         Field<Wire::kOperatingSystemFieldNumber>(info.operating_system),
         Field<Wire::kArchitectureFieldNumber>(info.architecture));
  return info;
}

// For a repeated field.
template <typename List, typename Reader>
auto AppendTo(List& list, Reader read) {
  return [&list, read](std::string_view bytes) { list.push_back(read(bytes)); };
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

void ReadNodeStatus(std::string_view bytes, Node& node) {
  using Wire = wire::Node::Status;
  StringMap capacity;
  StringMap allocatable;
  std::string_view system;
  std::string_view daemons;
  bool is_internal = false;
  const auto read_address = [&](std::string_view entry) {
    const std::string_view type = BytesOfField(entry, wire::Node::Address::kTypeFieldNumber);
    if (type == "InternalIP" ? std::exchange(is_internal, true)
                             : type != "ExternalIP" || !node.address.empty())
      return;
    node.address = BytesOfField(entry, wire::Node::Address::kAddressFieldNumber);
  };
  Unpack(bytes, Field<Wire::kCapacityFieldNumber>(AppendTo(capacity, ReadResource)),
         Field<Wire::kAllocatableFieldNumber>(AppendTo(allocatable, ReadResource)),
         Field<Wire::kConditionsFieldNumber>(AppendTo(node.conditions, ReadNodeCondition)),
         Field<Wire::kAddressesFieldNumber>(read_address),
         Field<Wire::kDaemonsFieldNumber>(daemons), Field<Wire::kSystemFieldNumber>(system));
  Unpack(BytesOfField(daemons, wire::Node::Daemons::kKubeletFieldNumber),
         Field<wire::Node::Daemons::Endpoint::kPortFieldNumber>(node.kubelet_port));
  node.system = ReadSystemInfo(system);
  SortByKey(capacity);
  SortByKey(allocatable);
  node.capacity = Interned<StringMap>(capacity);
  node.allocatable = Interned<StringMap>(allocatable);
  node.conditions.shrink_to_fit();
}

Toleration::Operator OperatorNamed(std::string_view name) {
  using enum Toleration::Operator;
  if (name == "Exists") return kExists;
  if (name == "Gt") return kGreater;
  if (name == "Lt") return kLess;
  return name.empty() || name == "Equal" ? kEqual : kOther;
}

Toleration ReadToleration(std::string_view bytes) {
  using Wire = wire::Pod::Toleration;
  Toleration toleration;
  std::string_view op;
  Unpack(bytes, Field<Wire::kKeyFieldNumber>(toleration.key), Field<Wire::kOpFieldNumber>(op),
         Field<Wire::kValueFieldNumber>(toleration.value),
         Field<Wire::kEffectFieldNumber>(toleration.effect),
         Field<Wire::kSecondsFieldNumber>(toleration.seconds));
  toleration.op = OperatorNamed(op);
  // It may not match at all, and then its time must not cut a later toleration short.
  if (toleration.op == Toleration::Operator::kOther) toleration.seconds.reset();
  return toleration;
}

using ReadinessGates = absl::InlinedVector<std::string_view, 2>;

ReadinessGates ReadPodSpec(std::string_view bytes, Pod& pod) {
  using Wire = wire::Pod::Spec;
  std::vector<Toleration> tolerations;
  ReadinessGates gates;
  const auto read_gate = [](std::string_view gate) {
    return BytesOfField(gate, wire::Pod::ReadinessGate::kConditionTypeFieldNumber);
  };
  bool host_network = false;
  bool has_unchecked = false;
  const auto add_container = [&](const Container& container) {
    const uint16_t checked_port = container.check ? container.check->port : 0;
    if (pod.port == 0) pod.port = container.first_port;
    if (checked_port != 0 && !pod.has_check) pod.port = checked_port;
    pod.has_check |= checked_port != 0;
    has_unchecked |= checked_port == 0;
  };
  const auto read_container = [&](std::string_view field) { add_container(ReadContainer(field)); };
  const auto read_init_container = [&](std::string_view field) {
    if (const Container init = ReadContainer(field); init.restarts) add_container(init);
  };
  const auto read_volume = [&](std::string_view volume) {
    using Source = wire::Pod::Volume::Source;
    const auto found = [&](std::string_view) { pod.has_persistent_volume = true; };
    Unpack(BytesOfField(volume, wire::Pod::Volume::kSourceFieldNumber),
           Field<Source::kPersistentClaimFieldNumber>(found),
           Field<Source::kEphemeralFieldNumber>(found), Field<Source::kGceDiskFieldNumber>(found),
           Field<Source::kAwsDiskFieldNumber>(found), Field<Source::kIscsiFieldNumber>(found),
           Field<Source::kRbdFieldNumber>(found), Field<Source::kCinderFieldNumber>(found),
           Field<Source::kFibreChannelFieldNumber>(found),
           Field<Source::kVsphereDiskFieldNumber>(found),
           Field<Source::kAzureDiskFieldNumber>(found));
  };
  Unpack(bytes, Field<Wire::kNodeFieldNumber>(pod.node),
         Field<Wire::kHostNetworkFieldNumber>(host_network),
         Field<Wire::kVolumesFieldNumber>(read_volume),
         Field<Wire::kContainersFieldNumber>(read_container),
         Field<Wire::kInitContainersFieldNumber>(read_init_container),
         Field<Wire::kTolerationsFieldNumber>(AppendTo(tolerations, ReadToleration)),
         Field<Wire::kReadinessGatesFieldNumber>(AppendTo(gates, read_gate)));
  pod.tolerations = Interned<std::vector<Toleration>>(tolerations);
  pod.host_network = host_network;
  pod.checkable = pod.has_check && !has_unchecked;
  return gates;
}

// Returns the pod's address.
std::string_view ReadPodStatus(std::string_view bytes, ReadinessGates unmet, Pod& pod) {
  using Wire = wire::Pod::Status;
  absl::InlinedVector<std::string_view, 8> types;
  const auto read_condition = [&](std::string_view field) {
    const ConditionView condition = ReadCondition(field);
    // A status may repeat a type. Kubernetes reads, and our patches change, only the first.
    const bool matters = condition.type == kReady || condition.type == kContainersReady ||
                         condition.type == kDisruptionTarget;
    if (std::ranges::find(types, condition.type) != types.end()) return;
    if (matters) types.push_back(condition.type);
    const bool is_true = condition.status == ConditionStatus::kTrue;
    if (is_true) unmet.erase(std::remove(unmet.begin(), unmet.end(), condition.type), unmet.end());
    if (condition.type == kReady) {
      pod.ready = condition.status;
      const bool unready = pod.ready == ConditionStatus::kFalse;
      pod.failed_check = unready && condition.reason == kFailedCheckReason;
      pod.withdrawn = pod.failed_check || (unready && condition.reason == kWithdrawalReason);
      pod.returned = is_true && condition.reason == kReturnReason;
      pod.marked_by_us = pod.withdrawn || (unready && condition.reason == kPodMarkReason);
    } else if (condition.type == kContainersReady) {
      pod.containers_ready = is_true;
    } else if (condition.type == kPodScheduled && is_true) {
      pod.bound = std::max(pod.bound, ReadTime(condition.last_transition).value_or(pod.bound));
    } else if (condition.type == kDisruptionTarget && is_true) {
      pod.disruption_target = true;
      pod.taint_eviction_target = condition.reason == kDeletionByTaintManager;
    }
  };
  std::string_view phase;
  std::string_view address;
  Unpack(bytes, Field<Wire::kConditionsFieldNumber>(read_condition),
         Field<Wire::kPhaseFieldNumber>(phase), Field<Wire::kAddressFieldNumber>(address));
  pod.readiness_gates_pass = unmet.empty();
  pod.finished = phase == "Succeeded" || phase == "Failed";
  return pod.finished ? "" : address;
}

// A Deployment's ReplicaSet is named after it and the hash in its pods' labels. A static pod's
// owner is its Node, which makes it no replica of the node's other static pods.
Symbol OwnerOf(const MetaView& meta) {
  std::string_view kind = meta.owner_kind;
  std::string_view name = meta.owner_name;
  if (kind.empty() || kind == "Node") return {};
  const size_t dash = name.rfind('-');
  if (kind == "ReplicaSet" && dash != std::string_view::npos && !meta.template_hash.empty() &&
      name.substr(dash + 1) == meta.template_hash) {
    kind = "Deployment";
    name = name.substr(0, dash);
  }
  // The API server takes an owner of any length, though no object can have a longer kind or name.
  return fmt::format("{}/{}/{}", meta.identity.name_space, kind.substr(0, 63), name.substr(0, 253));
}

bool IsInterchangeable(const MetaView& meta) {
  if (meta.withdraw == "true" || meta.withdraw == "false") return meta.withdraw == "true";
  return meta.owner_kind == "ReplicaSet" || meta.owner_kind == "ReplicationController" ||
         meta.owner_kind == "DaemonSet";
}

Grounds GroundsOf(const Node& node) {
  if (node.ready() != ConditionStatus::kUnknown) return Grounds::kSilence;
  const auto* const stored =
      std::ranges::find(kVerdictMessages, *node.FindCondition(kReady)->message);
  return stored != kVerdictMessages.end() ? static_cast<Grounds>(stored - kVerdictMessages.begin())
                                          : Grounds::kSilence;
}

ApiStatus::Cause ReadCause(std::string_view bytes) {
  using Wire = wire::Status::Cause;
  ApiStatus::Cause cause;
  Unpack(bytes, Field<Wire::kReasonFieldNumber>(cause.reason),
         Field<Wire::kFieldFieldNumber>(cause.field),
         Field<Wire::kMessageFieldNumber>(cause.message));
  return cause;
}

// The three fields that every kind of object has at its top.
struct Parts {
  explicit Parts(std::string_view object) {
    Unpack(object, Field<wire::Node::kMetaFieldNumber>(meta),
           Field<wire::Node::kSpecFieldNumber>(spec),
           Field<wire::Node::kStatusFieldNumber>(status));
  }

  std::string_view meta;
  std::string_view spec;
  std::string_view status;
};

void Read(const Parts& parts, Node& node) {
  const MetaView meta = ReadMetadata(parts.meta, node, &node.labels);
  node.created = meta.created;
  node.terminating = !meta.deleted.empty();
  SortByKey(node.labels);
  Unpack(parts.spec, Field<wire::Node::Spec::kUnschedulableFieldNumber>(node.unschedulable),
         Field<wire::Node::Spec::kTaintsFieldNumber>(AppendTo(node.taints, ReadTaint)));
  ReadNodeStatus(parts.status, node);
  node.grounds = GroundsOf(node);
}

void Read(const Parts& parts, Lease& lease) {
  ReadMetadata(parts.meta, lease);
  lease.holder = BytesOfField(parts.spec, wire::Lease::Spec::kHolderFieldNumber);
  lease.renew_time = ReadTime(BytesOfField(parts.spec, wire::Lease::Spec::kRenewedFieldNumber));
  // Seen through here, so that nothing above can take a shield for a heartbeat.
  const std::string_view shield = Find(lease.annotations, kShieldAnnotation).value_or("");
  const size_t slash = shield.find('/');
  if (slash == std::string_view::npos || ParseTime(shield.substr(slash + 1)) != lease.renew_time)
    return;
  if (const std::optional<WallTime> renewed = ParseTime(shield.substr(0, slash)))
    lease.shield_time = std::exchange(lease.renew_time, renewed);
}

void Read(const Parts& parts, Pod& pod) {
  const MetaView meta = ReadMeta(parts.meta);
  pod.workload = OwnerOf(meta);
  pod.is_static = meta.owner_kind == "Node";
  pod.interchangeable = IsInterchangeable(meta);
  pod.of_daemon_set = meta.owner_kind == "DaemonSet";
  pod.name_space = meta.identity.name_space;
  pod.generation = static_cast<uint32_t>(meta.generation);
  pod.bound = meta.created;
  pod.terminating = !meta.deleted.empty();
  // A termination grace of a century is valid, and must not wrap into the past.
  using Seconds = decltype(pod.grace_ends);
  pod.grace_ends = std::chrono::ceil<Seconds::duration>(std::clamp<WallTime>(
      ReadTime(meta.deleted).value_or(WallTime()), Seconds::min(), Seconds::max()));
  pod.removed = pod.terminating && meta.deletion_grace_seconds == 0;
  pod.safe_to_run_twice = meta.safe_to_run_twice;
  const std::string_view address = ReadPodStatus(parts.status, ReadPodSpec(parts.spec, pod), pod);
  static_cast<PodText&>(pod) =
      PodText(meta.identity.name, meta.identity.uid, meta.identity.version, address);
}

void Read(const Parts& parts, ConfigMap& config_map) { ReadMetadata(parts.meta, config_map); }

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

template <typename Object>
absl::StatusOr<Object> Decode(std::string_view bytes) {
  return CatchMalformed("object", [&]() -> absl::StatusOr<Object> {
    Object object;
    Read(Parts(bytes), object);
    const Identity id = object.identity();
    if (id.name.empty() || id.uid.empty() || id.version.empty())
      return absl::DataLossError("an object lacks its name, uid or version");
    return object;
  });
}
template absl::StatusOr<Node> Decode(std::string_view bytes);
template absl::StatusOr<Lease> Decode(std::string_view bytes);
template absl::StatusOr<Pod> Decode(std::string_view bytes);
template absl::StatusOr<ConfigMap> Decode(std::string_view bytes);

absl::StatusOr<std::vector<ReadinessCheck>> DecodeReadinessChecks(std::string_view pod,
                                                                  std::string_view uid) {
  return CatchMalformed("Pod", [&]() -> absl::StatusOr<std::vector<ReadinessCheck>> {
    const Parts parts(pod);
    if (ReadMeta(parts.meta).identity.uid != uid) return absl::NotFoundError("it is a namesake");
    std::vector<ReadinessCheck> checks;
    const auto read = [&](std::string_view bytes) {
      if (auto check = ReadContainer(bytes).check) checks.push_back(*std::move(check));
    };
    Unpack(parts.spec, Field<wire::Pod::Spec::kContainersFieldNumber>(read),
           Field<wire::Pod::Spec::kInitContainersFieldNumber>(read));
    return checks;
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
    using Wire = wire::Status;
    ApiStatus status;
    std::string_view details;
    Unpack(bytes, Field<Wire::kMessageFieldNumber>(status.message),
           Field<Wire::kReasonFieldNumber>(status.reason),
           Field<Wire::kDetailsFieldNumber>(details), Field<Wire::kCodeFieldNumber>(status.code));
    Unpack(details, Field<Wire::Details::kKindFieldNumber>(status.kind),
           Field<Wire::Details::kCausesFieldNumber>(AppendTo(status.causes, ReadCause)));
    return status;
  });
}

}  // namespace nlc::kube
