#include "kube/client/request.h"

#include <fmt/format.h>

#include "base/enum_array.h"
#include "base/strings.h"

namespace nlc::kube {
namespace {

struct VerbFacts {
  std::string_view name;
  Method method;
};

constexpr EnumArray<Verb, VerbFacts, 7> kVerbs = {{{{"get", Method::kGet},
                                                    {"list", Method::kGet},
                                                    {"watch", Method::kGet},
                                                    {"create", Method::kPost},
                                                    {"update", Method::kPut},
                                                    {"patch", Method::kPatch},
                                                    {"delete", Method::kDelete}}}};

std::string Target(const Request& request) {
  const Resource& resource = request.resource;
  std::string target =
      resource.group.empty() ? "/api/v1" : fmt::format("/apis/{}/v1", resource.group);
  if (!request.name_space.empty()) target += "/namespaces/" + UrlEscape(request.name_space);
  for (const std::string_view part :
       {resource.plural, std::string_view(request.name), request.subresource}) {
    if (!part.empty()) target += "/" + UrlEscape(part);
  }
  char separator = '?';
  for (const auto& [key, value] : request.query) {
    target += fmt::format("{}{}={}", std::exchange(separator, '&'), key, UrlEscape(value));
  }
  return target;
}

absl::StatusCode CanonicalCode(int code) {
  using enum absl::StatusCode;
  constexpr auto kCodes =
      std::to_array<std::pair<int, absl::StatusCode>>({{400, kInvalidArgument},
                                                       {401, kUnauthenticated},
                                                       {403, kPermissionDenied},
                                                       {404, kNotFound},
                                                       {409, kAborted},
                                                       {410, kOutOfRange},
                                                       {422, kInvalidArgument},
                                                       {429, kResourceExhausted}});
  for (const auto& [http, canonical] : kCodes) {
    if (http == code) return canonical;
  }
  return code >= 500 ? kInternal : kUnknown;
}

}  // namespace

std::string_view Name(Verb verb) { return kVerbs[verb].name; }

HttpRequest ToHttp(const Request& request) {
  return {.method = kVerbs[request.verb].method,
          .target = Target(request),
          .accept = request.accept,
          .content_type = request.body.empty() ? "" : request.content_type,
          .body = request.body,
          .timeout = request.timeout,
          .is_stream = request.verb == Verb::kWatch,
          .list_of = request.verb == Verb::kList ? request.resource.plural : "",
          .fresh_connection = request.fresh_connection};
}

std::string Permission(const Request& request) {
  std::string text = fmt::format("{} {}", Name(request.verb), request.resource.plural);
  if (!request.subresource.empty()) text += fmt::format("/{}", request.subresource);
  if (!request.resource.group.empty()) text += fmt::format(".{}", request.resource.group);
  // Pods and their Events are in any namespace, so they need a ClusterRole.
  const bool anywhere =
      request.resource.plural == kPods.plural || request.resource.plural == kEvents.plural;
  if (!anywhere && !request.name_space.empty()) text += " in " + request.name_space;
  return text;
}

absl::Status StatusOfCode(int code, std::string_view message) {
  constexpr size_t kLongest = 512;
  return {CanonicalCode(code),
          fmt::format("HTTP {}: {}", code, Printable(message.substr(0, kLongest)))};
}

}  // namespace nlc::kube
