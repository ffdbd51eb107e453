// Conveniences for absl::Status, which reports whatever the outside world can cause.

#ifndef NLC_BASE_STATUS_H_
#define NLC_BASE_STATUS_H_

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/strings.h"

namespace nlc {

template <typename... Args>
absl::Status InvalidArgument(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

inline std::string_view Message(const absl::Status& status) { return ToStd(status.message()); }

// The same failure, with "<context>: " before its message. A success stays as it is.
inline absl::Status WithContext(const absl::Status& status, std::string_view context) {
  return {status.code(), fmt::format("{}: {}", context, Message(status))};
}
template <typename T>
absl::StatusOr<T> WithContext(absl::StatusOr<T> result, std::string_view context) {
  return result.ok() ? std::move(result) : WithContext(result.status(), context);
}

}  // namespace nlc

#define NLC_RETURN_IF_ERROR(expression)                                              \
  do {                                                                               \
    if (absl::Status nlc_status = (expression); !nlc_status.ok()) return nlc_status; \
  } while (false)

// NLC_ASSIGN_OR_RETURN(const int port, ParsePort(text));
#define NLC_ASSIGN_OR_RETURN(target, expression) \
  NLC_ASSIGN_OR_RETURN_AS(NLC_CONCAT(nlc_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define NLC_ASSIGN_OR_RETURN_AS(result, target, expression) \
  auto result = (expression);                               \
  if (!result.ok()) return result.status();                 \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define NLC_CONCAT(a, b) NLC_CONCAT_EXPANDED(a, b)
#define NLC_CONCAT_EXPANDED(a, b) a##b

#endif  // NLC_BASE_STATUS_H_
