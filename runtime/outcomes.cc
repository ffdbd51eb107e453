#include "runtime/outcomes.h"

#include <string>
#include <variant>

#include "base/status.h"

namespace nlc::runtime {

using kube::Refusal;

namespace {

bool HasInQuery(const kube::Request& request, std::string_view key, const std::string& value) {
  return std::ranges::find(request.query, std::pair(key, value)) != request.query.end();
}

}  // namespace

controller::Outcome OutcomeOf(const controller::Request& request, const kube::Response& response,
                              const absl::Status& status, bool dry_run) {
  using enum controller::Outcome::Result;
  const std::string error(Message(status));
  if (controller::IsRead(request) && absl::IsNotFound(status)) {
    // A node need not have a Lease.
    return {std::holds_alternative<controller::ReadLease>(request) ? kDone : kGone, error};
  }
  switch (response.refusal) {
    case Refusal::kNoSuchObject:
    case Refusal::kNamesake:
      return {kConflict, error};
    case Refusal::kDisruptionBudget:
      return {kBudgetRefused, error};
    case Refusal::kNamespaceTerminating:
      return {.result = kRejected, .error = error, .routine = true};
    case Refusal::kNoPermission:
      return {.result = kRejected, .error = error, .denied = true};
    case Refusal::kAdmissionFailed:
      return {kRejected, error};
    case Refusal::kOther:
      break;
  }
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return {kDone};
    case absl::StatusCode::kAborted:
      return {kConflict, error};
    case absl::StatusCode::kFailedPrecondition:
      return {dry_run ? kDryRun : kNotSent};
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kUnauthenticated:
      return {kRejected, error};
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kPermissionDenied:
      return {.result = kRejected, .error = error, .denied = true};
    default:
      return {kUncertain, error};
  }
}

void ReportHealth(const kube::Request& request, const kube::Response& response, const Home& home,
                  Core& core) {
  const absl::Status& status = response.status;
  const std::string_view resource = request.resource.plural;
  if (request.verb == kube::Verb::kGet && (status.ok() || absl::IsNotFound(status))) {
    core.Inform().OnConsistentRead(response.sent);
  } else if (request.verb == kube::Verb::kList && resource == kube::kConfigMaps.plural) {
    const bool of_control = HasInQuery(request, "fieldSelector", "metadata.name=" + home.name);
    if (of_control && (absl::IsPermissionDenied(status) || response.code == 404))
      core.Inform().OnControlUnreadable();
  } else if (kube::IsWrite(request.verb) && resource != kube::kEvents.plural &&
             !HasInQuery(request, "dryRun", "All")) {
    // Events often live in an etcd of their own, and a dry run does not reach any.
    if (status.ok()) core.Inform().OnWriteStored();
    if ((absl::IsInternal(status) || absl::IsDeadlineExceeded(status)) &&
        response.refusal == Refusal::kOther) {
      core.Inform().OnWriteFailed(
          /*to_own_object=*/request.name_space == home.name_space &&
          resource != kube::kPods.plural);
    }
  }
}

}  // namespace nlc::runtime
