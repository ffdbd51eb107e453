#include "test/sim/faults.h"

#include <algorithm>

#include "base/enum_array.h"

namespace nlc::sim {
namespace {

constexpr EnumArray<Fault, std::string_view, kFaultCount> kFaultNames = {
    {"server-down",       "store-restored",      "store-frozen",     "store-read-only",
     "server-slow",       "load-shedding",       "scattered-errors", "partitioned",
     "half-open",         "credentials-expired", "process-paused",   "long-link",
     "node-watch-silent", "lease-watch-silent",  "pod-watch-silent", "all-watches-silent",
     "watches-stuck",     "watches-lag",         "watches-expired",  "kubelets-cut-off",
     "budget-refuses",    "webhook-hangs",       "webhook-denies",   "webhook-delays"}};

}  // namespace

std::string_view Name(Fault fault) { return kFaultNames[fault]; }

std::optional<Fault> FaultNamed(std::string_view name) {
  for (size_t i = 0; i < kFaultCount; ++i) {
    if (kFaultNames[i] == name) return static_cast<Fault>(i);
  }
  return std::nullopt;
}

void Faults::Begin(const Injection& injection) {
  episodes_.push_back({injection, world_.now(), After(world_.now(), injection.length)});
}

void Faults::End(Fault fault, std::string_view replica) {
  for (Episode& episode : episodes_) {
    if (episode.injection.fault == fault &&
        (replica.empty() || episode.injection.replica == replica))
      episode.ends = std::min(episode.ends, world_.now());
  }
}

const Injection* Faults::Find(Fault fault, std::string_view replica) const {
  for (const auto& [injection, began, ends] : episodes_) {
    if (injection.fault == fault && world_.now() < ends &&
        (injection.replica.empty() || injection.replica == replica))
      return &injection;
  }
  return nullptr;
}

const Injection* Faults::WebhookFor(const std::string& object) const {
  for (const auto& [injection, began, ends] : episodes_) {
    if (injection.fault >= Fault::kWebhookHangs && world_.now() < ends &&
        injection.objects.contains(object))
      return &injection;
  }
  return nullptr;
}

bool Faults::StoreTakesWrites() const {
  return !ServerIsDown() && !Active(Fault::kStoreFrozen) && !Active(Fault::kStoreReadOnly);
}

Instant Faults::FirstSeen(Fault first, Fault last) const {
  for (const auto& [injection, began, ends] : episodes_) {
    if (injection.fault >= first && injection.fault <= last) return began;
  }
  return kNever;
}

Instant Faults::LastSeen(Fault first, Fault last) const {
  Instant seen = kLongAgo;
  for (const auto& [injection, began, ends] : episodes_) {
    if (injection.fault >= first && injection.fault <= last) seen = std::max(seen, ends);
  }
  return std::min(seen, world_.now());
}

}  // namespace nlc::sim
