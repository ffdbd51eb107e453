#include "api/answers/access.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"

namespace nlc::api {
namespace {

constexpr std::string_view kNodeUserPrefix = "system:node:";
constexpr std::string_view kNodesGroup = "system:nodes";

}  // namespace

absl::StatusOr<Caller> Caller::Of(const Subject& subject) {
  const bool named = subject.user.starts_with(kNodeUserPrefix);
  const bool grouped = std::ranges::count(subject.groups, kNodesGroup) > 0;
  Caller caller;
  if (!named && !grouped) return caller;
  if (!named || !grouped || subject.user == kNodeUserPrefix) {
    return absl::PermissionDeniedError(
        fmt::format("a node's certificate needs both the name {}<name> and the group {}",
                    kNodeUserPrefix, kNodesGroup));
  }
  caller.node_ = subject.user.substr(kNodeUserPrefix.size());
  return caller;
}

absl::Status Caller::MayList() const {
  if (is_operator()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      fmt::format("the certificate of node {} may read only that node", Quoted(node_)));
}

absl::Status Caller::MayRead(std::string_view node) const {
  return node == node_ ? absl::OkStatus() : MayList();
}

absl::Status Caller::MayRenew(std::string_view node) const {
  if (!is_operator() && node == node_) return absl::OkStatus();
  return absl::PermissionDeniedError(
      fmt::format("only a certificate for {}{} in group {} may renew that node", kNodeUserPrefix,
                  Printable(node), kNodesGroup));
}

}  // namespace nlc::api
