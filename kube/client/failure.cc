// What an error from the API server means. That is told from its code, reason and causes alone: its
// message quotes the names of objects, and whatever a webhook chose to say.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>

#include "kube/client/decode.h"
#include "kube/client/request.h"

namespace nlc::kube {
namespace {

std::optional<ApiStatus> StatusFromJson(std::string_view body) {
  using Json = nlohmann::json;
  try {
    const Json json = Json::parse(body);
    if (json.at("kind") != "Status") return std::nullopt;
    ApiStatus status{.message = json.value("message", ""),
                     .reason = json.value("reason", ""),
                     .kind = json.value("/details/kind"_json_pointer, "")};
    for (const Json& cause : json.value("/details/causes"_json_pointer, Json::array())) {
      status.causes.push_back(
          {cause.value("reason", ""), cause.value("field", ""), cause.value("message", "")});
    }
    return status;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::optional<ApiStatus> StatusFromProtobuf(std::string_view body) {
  const absl::StatusOr<std::string_view> object = Unwrap(body);
  if (!object.ok()) return std::nullopt;
  absl::StatusOr<ApiStatus> status = DecodeStatus(*object);
  return status.ok() ? std::optional(*std::move(status)) : std::nullopt;
}

Refusal RefusalOf(int code, const ApiStatus& status) {
  using Cause = ApiStatus::Cause;
  const auto has = [&](std::string Cause::* part, std::string_view value) {
    return std::ranges::find(status.causes, value, part) != status.causes.end();
  };
  if (code == 404 && status.reason == "NotFound") return Refusal::kNoSuchObject;
  if (code == 422 && has(&Cause::field, "metadata.uid")) return Refusal::kNamesake;
  if (has(&Cause::reason, "NamespaceTerminating")) return Refusal::kNamespaceTerminating;
  if (has(&Cause::reason, "DisruptionBudget")) return Refusal::kDisruptionBudget;
  // Only these fixed words tell it from a fault of etcd. A webhook's own come after a prefix.
  if (code == 500 && status.message.starts_with("This pod has more than one PodDisruptionBudget"))
    return Refusal::kDisruptionBudget;
  if (code == 403 && status.reason == "Forbidden" && !status.kind.empty())
    return Refusal::kNoPermission;
  if (code == 500 && status.reason == "InternalError" && !status.causes.empty())
    return Refusal::kAdmissionFailed;
  return Refusal::kOther;
}

// A budget's name is only in its cause.
std::string_view MessageOf(const ApiStatus& status) {
  const auto cause =
      std::ranges::find(status.causes, "DisruptionBudget", &ApiStatus::Cause::reason);
  return cause != status.causes.end() && !cause->message.empty() ? cause->message : status.message;
}

}  // namespace

void ReadFailure(std::string_view content_type, Response& response) {
  const std::optional<ApiStatus> status = content_type.starts_with(kProtobuf)
                                              ? StatusFromProtobuf(response.body)
                                              : StatusFromJson(response.body);
  response.status = StatusOfCode(response.code, status ? MessageOf(*status) : response.body);
  if (status) {
    response.refusal = RefusalOf(response.code, *status);
    response.refused_by_api_server = true;
  } else if (absl::IsNotFound(response.status)) {
    // A load balancer's own 404 must not pass for "this node has no Lease".
    response.status = absl::UnavailableError(response.status.message());
  } else if (absl::IsPermissionDenied(response.status)) {
    // RBAC refuses a write before reading it, and the body of such an answer can be lost.
    response.refusal = Refusal::kNoPermission;
  }
}

}  // namespace nlc::kube
