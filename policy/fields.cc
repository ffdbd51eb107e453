#include "policy/fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/status.h"
#include "base/strings.h"

namespace nlc::policy {

absl::Status Field::ExpectKeys(std::initializer_list<std::string_view> keys) const {
  NLC_ASSIGN_OR_RETURN(const std::vector<Field> entries, Entries());
  for (const Field& entry : entries) {
    if (std::find(keys.begin(), keys.end(), entry.key_) == keys.end()) {
      return InvalidArgument("line {}: unknown key {}; expected one of {}", entry.line_,
                             Quoted(entry.key_), fmt::join(keys, ", "));
    }
  }
  return absl::OkStatus();
}

Field Field::operator[](std::string_view key) const {
  if (node_.IsMap()) {
    for (const auto& entry : node_) {
      if (entry.first.Scalar() == key) {
        return {std::string(key), entry.second, entry.first.Mark().line + 1};
      }
    }
  }
  return {std::string(key), YAML::Node(), line_};
}

absl::StatusOr<std::vector<Field>> Field::Entries() const {
  if (present() && !node_.IsMap()) return Error("expected a mapping of keys to values");
  std::vector<Field> entries;
  for (const auto& entry : node_) {
    entries.push_back({entry.first.Scalar(), entry.second, entry.first.Mark().line + 1});
  }
  return entries;
}

absl::StatusOr<std::vector<Field>> Field::Items() const {
  if (present() && !node_.IsSequence()) return Error("expected a list");
  std::vector<Field> items;
  // yaml-cpp places an empty item at whatever follows it.
  for (const YAML::Node& item : node_) {
    items.push_back({key_, item, item.IsNull() ? line_ : item.Mark().line + 1});
  }
  return items;
}

absl::StatusOr<std::string> Field::Text() const {
  if (!is_text()) return Error(present() ? "expected a single value" : "a value is required");
  return node_.Scalar();
}

std::string Field::Describe(std::string_view message) const {
  return fmt::format("line {}: {}{}{}", line_, Printable(key_), key_.empty() ? "" : ": ", message);
}

absl::Status Field::Error(std::string_view message) const {
  return absl::InvalidArgumentError(Describe(message));
}

absl::Status Field::Locate(const absl::Status& status) const {
  return status.ok() ? status : Error(Message(status));
}

}  // namespace nlc::policy
