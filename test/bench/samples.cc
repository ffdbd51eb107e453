#include "test/bench/samples.h"

#include <fmt/format.h>

#include <protozero/pbf_writer.hpp>

#include "kube/objects/names.h"
#include "kubewire/wire.pb.h"

namespace nlc::bench {
namespace {

constexpr int64_t kCreated = 1'700'000'000;

// Adds `count` fields that our schema does not know.
template <typename Message>
void Pad(Message& message, protozero::pbf_tag_type field, int count, size_t size) {
  protozero::pbf_writer writer(*message.mutable_unknown_fields());
  for (int i = 0; i < count; ++i) writer.add_bytes(field, std::string(size, 'x'));
}

void AddLabel(wire::Meta& meta, std::string_view key, std::string_view value) {
  wire::Pair& pair = *meta.add_labels();
  pair.set_key(std::string(key));
  pair.set_value(std::string(value));
}

void FillMeta(wire::Meta& meta, const std::string& name, int serial, int64_t version,
              size_t managed_bytes) {
  constexpr int kManagedFields = 17;
  meta.set_name(name);
  meta.set_uid(fmt::format("00000000-0000-4000-8000-{:012}", serial));
  meta.set_version(std::to_string(version));
  meta.mutable_created()->set_seconds(kCreated);
  Pad(meta, kManagedFields, 1, managed_bytes);
}

void FillCondition(wire::Condition& condition, std::string_view type, const char* status) {
  condition.set_type(std::string(type));
  condition.set_status(status);
  condition.mutable_last_heartbeat()->set_seconds(kCreated);
  condition.mutable_last_transition()->set_seconds(kCreated);
}

void AddUnreachableTaint(wire::Node& node, std::string_view effect) {
  wire::Node::Taint& taint = *node.mutable_spec()->add_taints();
  taint.set_key(std::string(kube::kUnreachableTaint));
  taint.set_effect(std::string(effect));
}

}  // namespace

std::string NodeName(int node) { return fmt::format("node-{}", node); }

std::string EncodeNode(int node, int64_t version, NodeState state) {
  constexpr int kImages = 8;
  wire::Node object;
  wire::Meta& meta = *object.mutable_meta();
  FillMeta(meta, NodeName(node), node, version, 2500);
  AddLabel(meta, "kubernetes.io/hostname", meta.name());
  AddLabel(meta, kube::kZoneLabel, fmt::format("zone-{}", node % kZones));
  for (const auto key : {kube::kOsLabel, kube::kBetaOsLabel}) AddLabel(meta, key, "linux");
  for (const auto key : {kube::kArchLabel, kube::kBetaArchLabel}) AddLabel(meta, key, "amd64");
  if (state.no_schedule) AddUnreachableTaint(object, kube::kNoSchedule);
  if (state.no_execute) AddUnreachableTaint(object, kube::kNoExecute);

  wire::Node::Status& status = *object.mutable_status();
  for (const char* name : {"cpu", "ephemeral-storage", "memory", "pods"}) {
    wire::Node::Resource& resource = *status.add_capacity();
    resource.set_name(name);
    resource.mutable_quantity()->set_text("110");
    *status.add_allocatable() = resource;
  }
  for (const auto type : {kube::kMemoryPressure, kube::kDiskPressure, kube::kPidPressure}) {
    FillCondition(*status.add_conditions(), type, state.unknown ? "Unknown" : "False");
  }
  FillCondition(*status.add_conditions(), kube::kReady, state.unknown ? "Unknown" : "True");
  status.mutable_system()->set_machine_id(fmt::format("{:032}", node));
  status.mutable_system()->set_system_uuid(fmt::format("system-{:029}", node));
  status.mutable_system()->set_boot_id(fmt::format("boot-{:031}", node));
  Pad(status, kImages, 25, 150);
  return object.SerializeAsString();
}

std::string EncodeLease(int node, int64_t version, int64_t renewed) {
  wire::Lease object;
  FillMeta(*object.mutable_meta(), NodeName(node), node, version, 300);
  object.mutable_spec()->set_holder(NodeName(node));
  object.mutable_spec()->mutable_renewed()->set_seconds(kCreated + renewed);
  return object.SerializeAsString();
}

std::string EncodePod(int pod, int64_t version, bool ready, int pods_per_node) {
  constexpr int kContainers = 2;
  constexpr int kContainerStatuses = 8;
  wire::Pod object;
  FillMeta(*object.mutable_meta(), fmt::format("shop-7d9f8b6c5d-{}", pod), pod, version, 3000);
  object.mutable_meta()->set_name_space("default");
  AddLabel(*object.mutable_meta(), "app", "shop");
  // A thousand workloads, each spread over the nodes.
  auto& owner = *object.mutable_meta()->add_owners();
  owner.set_kind("StatefulSet");
  owner.set_name(fmt::format("shop-{}", pod % 1000));
  owner.set_controller(true);

  wire::Pod::Spec& spec = *object.mutable_spec();
  spec.set_node(NodeName(pod / pods_per_node));
  for (const auto key : {kube::kNotReadyTaint, kube::kUnreachableTaint}) {
    wire::Pod::Toleration& toleration = *spec.add_tolerations();
    toleration.set_key(std::string(key));
    toleration.set_op("Exists");
    toleration.set_effect(std::string(kube::kNoExecute));
    toleration.set_seconds(300);
  }
  Pad(spec, kContainers, 2, 600);

  wire::Pod::Status& status = *object.mutable_status();
  FillCondition(*status.add_conditions(), kube::kReady, ready ? "True" : "False");
  for (const auto type : {kube::kContainersReady, kube::kPodScheduled})
    FillCondition(*status.add_conditions(), type, "True");
  Pad(status, kContainerStatuses, 2, 250);
  return object.SerializeAsString();
}

std::string Enveloped(std::string_view object) {
  std::string body("k8s\0", 4);
  protozero::pbf_writer(body).add_bytes(wire::Envelope::kObjectFieldNumber, object.data(),
                                        object.size());
  return body;
}

std::string ModifiedFrame(std::string_view object) {
  wire::WatchEvent event;
  event.set_type("MODIFIED");
  event.mutable_object()->set_enveloped(Enveloped(object));
  const std::string frame = event.SerializeAsString();
  std::string prefix;
  for (const unsigned shift : {24U, 16U, 8U, 0U})
    prefix += static_cast<char>(frame.size() >> shift);
  return prefix + frame;
}

}  // namespace nlc::bench
