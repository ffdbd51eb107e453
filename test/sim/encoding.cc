#include "test/sim/encoding.h"

#include <utility>

#include "kubewire/wire.pb.h"
#include "test/sim/machines.h"

namespace nlc::sim {
namespace {

void Fill(WallTime time, wire::Time* out) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  out->set_seconds(seconds.time_since_epoch().count());
  out->set_nanos(static_cast<int32_t>(Duration(time - seconds).count()));
}

void Fill(const Strings& map, google::protobuf::RepeatedPtrField<wire::Pair>* out) {
  for (const auto& [key, value] : map) {
    wire::Pair* pair = out->Add();
    pair->set_key(key);
    pair->set_value(value);
  }
}

void Fill(const Object& object, wire::Meta* out) {
  out->set_name(object.name);
  if (object.kind == Kind::kPod) out->set_name_space(std::string(kPodNamespace));
  out->set_uid(object.uid);
  out->set_version(std::to_string(object.version));
  Fill(object.created, out->mutable_created());
  if (object.deleted) Fill(*object.deleted, out->mutable_deleted());
  if (object.removed) out->set_deletion_grace_seconds(0);
  Fill(object.labels, out->mutable_labels());
  Fill(object.annotations, out->mutable_annotations());
  if (object.workload.empty()) return;
  wire::Meta::Owner* owner = out->add_owners();
  owner->set_kind(object.owner_kind);
  owner->set_name(object.workload);
  owner->set_controller(true);
}

void Fill(ReadinessProbe probe, uint16_t port, wire::Container* out) {
  out->add_ports()->set_number(port);
  if (probe == ReadinessProbe::kNone) return;
  wire::Probe* check = out->mutable_readiness_probe();
  check->set_period_seconds(kReadinessPeriod / 1s);
  check->set_failure_threshold(kFailureThreshold);
  if (probe == ReadinessProbe::kExec) return check->mutable_handler()->set_exec("");
  if (probe == ReadinessProbe::kTcp)
    return check->mutable_handler()->mutable_tcp()->mutable_port()->set_number(port);
  check->mutable_handler()->mutable_http()->set_path("/ready");
  check->mutable_handler()->mutable_http()->mutable_port()->set_number(port);
}

void Fill(Volume volume, wire::Pod::Volume::Source* out) {
  if (volume == Volume::kClaim) out->set_persistent_claim("");
  if (volume == Volume::kEphemeralClaim) out->set_ephemeral("");
}

void Fill(const Condition& condition, wire::Condition* out) {
  out->set_type(condition.type);
  out->set_status(condition.status);
  out->set_reason(condition.reason);
  out->set_message(condition.message);
  if (condition.last_heartbeat) Fill(*condition.last_heartbeat, out->mutable_last_heartbeat());
  if (condition.last_transition) Fill(*condition.last_transition, out->mutable_last_transition());
}

std::string NodeBytes(const Object& node) {
  wire::Node out;
  Fill(node, out.mutable_meta());
  out.mutable_spec()->set_unschedulable(node.unschedulable);
  for (const Taint& taint : node.taints) {
    wire::Node::Taint* entry = out.mutable_spec()->add_taints();
    entry->set_key(taint.key);
    entry->set_value(taint.value);
    entry->set_effect(taint.effect);
    if (taint.added) Fill(*taint.added, entry->mutable_added());
  }
  for (const Condition& condition : node.conditions)
    Fill(condition, out.mutable_status()->add_conditions());
  out.mutable_status()->mutable_system()->set_boot_id(node.boot_id);
  wire::Node::Address* address = out.mutable_status()->add_addresses();
  address->set_type("InternalIP");
  address->set_address(node.address);
  return out.SerializeAsString();
}

std::string PodBytes(const Object& pod) {
  wire::Pod out;
  Fill(pod, out.mutable_meta());
  out.mutable_spec()->set_node(pod.node);
  out.mutable_spec()->set_host_network(pod.host_network);
  for (const Toleration& toleration : pod.tolerations) {
    wire::Pod::Toleration* entry = out.mutable_spec()->add_tolerations();
    entry->set_key(toleration.key);
    entry->set_op(toleration.op);
    entry->set_value(toleration.value);
    entry->set_effect(toleration.effect);
    if (toleration.seconds) entry->set_seconds(*toleration.seconds);
  }
  for (const std::string& gate : pod.readiness_gates)
    out.mutable_spec()->add_readiness_gates()->set_condition_type(gate);
  out.mutable_status()->set_phase(pod.phase);
  if (!pod.address.empty()) {
    out.mutable_status()->set_address(pod.address);
    Fill(pod.probe, kPodPort, out.mutable_spec()->add_containers());
  }
  if (pod.sidecar != Sidecar::kNone) {
    Fill(pod.sidecar == Sidecar::kChecked ? ReadinessProbe::kHttp : ReadinessProbe::kNone,
         kSidecarPort, out.mutable_spec()->add_containers());
  }
  if (pod.volume != Volume::kNone)
    Fill(pod.volume, out.mutable_spec()->add_volumes()->mutable_source());
  for (const Condition& condition : pod.conditions)
    Fill(condition, out.mutable_status()->add_conditions());
  return out.SerializeAsString();
}

std::string ObjectBytes(const Object& object) {
  if (object.kind == Kind::kNode) return NodeBytes(object);
  if (object.kind == Kind::kPod) return PodBytes(object);
  wire::Lease out;  // without a spec, this serves for a ConfigMap and a bookmark too
  Fill(object, out.mutable_meta());
  if (!object.holder.empty()) out.mutable_spec()->set_holder(object.holder);
  if (object.renewed) Fill(*object.renewed, out.mutable_spec()->mutable_renewed());
  return out.SerializeAsString();
}

std::string Enveloped(std::string bytes) {
  wire::Envelope envelope;
  envelope.set_object(std::move(bytes));
  return std::string("k8s\0", 4) + envelope.SerializeAsString();
}

}  // namespace

std::string EncodeObject(const Object& object) { return Enveloped(ObjectBytes(object)); }

std::string EncodeList(std::span<const ObjectRef> items, uint64_t version,
                       std::string_view next_page) {
  wire::List list;
  list.mutable_meta()->set_version(std::to_string(version));
  list.mutable_meta()->set_next_page(std::string(next_page));
  for (const ObjectRef& item : items) list.add_items(ObjectBytes(*item));
  return Enveloped(list.SerializeAsString());
}

std::string EncodeStatus(int code, std::string_view message, const Why& why) {
  wire::Status status;
  status.set_code(code);
  status.set_message(std::string(message));
  status.set_reason(std::string(why.reason));
  if (why.cause) {
    wire::Status::Cause* cause = status.mutable_details()->add_causes();
    cause->set_reason(std::string(*why.cause));
    cause->set_field(std::string(why.field));
  }
  return Enveloped(status.SerializeAsString());
}

std::string EncodeFrame(std::string_view type, std::string body) {
  wire::WatchEvent event;
  event.set_type(std::string(type));
  event.mutable_object()->set_enveloped(std::move(body));
  const std::string bytes = event.SerializeAsString();
  std::string frame;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) frame += static_cast<char>(bytes.size() >> shift);
  return frame + bytes;
}

}  // namespace nlc::sim
