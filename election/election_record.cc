#include "election/election_record.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace nlc::election {

using Json = nlohmann::json;

absl::StatusOr<ElectionRecord> ElectionRecord::Parse(std::string_view json) {
  try {
    Json lease = Json::parse(json);
    lease.at("metadata").erase("managedFields");  // the server keeps them if they are left out
    const Json spec = lease.value("spec", Json::object());
    ElectionRecord record;
    record.document_ = lease.dump();
    record.spec_ = spec.dump();
    record.holder_ = spec.value("holderIdentity", "");
    record.version_ = lease.at("metadata").value("resourceVersion", "");
    record.duration_ = std::chrono::seconds(spec.value("leaseDurationSeconds", int32_t{0}));
    record.transitions_ = spec.value("leaseTransitions", int32_t{0});
    return record;
  } catch (const Json::exception& error) {
    return absl::DataLossError(fmt::format("malformed election Lease: {}", error.what()));
  }
}

std::string ElectionRecord::ClaimedBy(std::string_view identity, const ElectionSettings& settings,
                                      WallTime now) const {
  Json lease = exists() ? Json::parse(document_)
                        : Json{{"apiVersion", "coordination.k8s.io/v1"},
                               {"kind", "Lease"},
                               {"metadata", {{"name", settings.name}}}};
  Json& spec = lease["spec"];
  if (!exists() || holder_ != identity) {
    spec["holderIdentity"] = identity;
    spec["acquireTime"] = FormatMicroTime(now);
    spec["leaseTransitions"] = exists() ? transitions_ + 1 : 0;
  }
  // Rounded up, so that the term that others wait out is never shorter than ours.
  spec["leaseDurationSeconds"] =
      std::chrono::ceil<std::chrono::seconds>(settings.lease_duration).count();
  spec["renewTime"] = FormatMicroTime(now);
  return lease.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string ElectionRecord::Released(WallTime now) const {
  Json lease = Json::parse(document_);
  lease["spec"].update({{"holderIdentity", ""},
                        {"leaseDurationSeconds", 1},
                        {"acquireTime", FormatMicroTime(now)},
                        {"renewTime", FormatMicroTime(now)}});
  return lease.dump();
}

}  // namespace nlc::election
