#include "base/yaml_field.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace nlc {

YamlField::YamlField(const YAML::Node& root, absl::Status& status)
    : YamlField("", root, std::max(root.Mark().line + 1, 1), status) {}

YamlField YamlField::operator[](std::string_view key) const {
  for (const YamlField& entry : Entries()) {
    if (entry.key_ == key) return entry;
  }
  return {key, YAML::Node(), line_, status_};
}

std::vector<YamlField> YamlField::Entries() const {
  if (present() && !node_.IsMap()) Refuse("expected a mapping of keys to values");
  if (!node_.IsMap()) return {};
  std::vector<YamlField> entries;
  for (const auto& entry : node_)
    entries.push_back({entry.first.Scalar(), entry.second, entry.first.Mark().line + 1, status_});
  return entries;
}

std::vector<YamlField> YamlField::Items() const {
  if (present() && !node_.IsSequence()) Refuse("expected a list");
  if (!node_.IsSequence()) return {};
  std::vector<YamlField> items;
  // yaml-cpp places an empty item at whatever follows it.
  for (const YAML::Node& item : node_)
    items.push_back({key_, item, item.IsNull() ? line_ : item.Mark().line + 1, status_});
  return items;
}

void YamlField::ExpectKeys(std::initializer_list<std::string_view> keys) const {
  for (const YamlField& entry : Entries()) {
    if (std::ranges::count(keys, entry.key_) > 0) continue;
    return status_.Update(InvalidArgument("line {}: unknown key {}; expected one of {}",
                                          entry.line_, Quoted(entry.key_), fmt::join(keys, ", ")));
  }
}

std::string YamlField::Text() const {
  // A NUL would cut a path or an argument short.
  if (node_.IsScalar() && node_.Scalar().find('\0') == std::string::npos) return node_.Scalar();
  if (present()) Refuse(node_.IsScalar() ? "the value holds a NUL" : "expected a single value");
  return "";
}

std::string YamlField::RequiredText() const {
  if (!present()) Refuse("a value is required");
  return Text();
}

std::vector<std::string> YamlField::Texts() const {
  std::vector<std::string> texts;
  for (const YamlField& item : Items()) texts.push_back(item.RequiredText());
  return texts;
}

bool YamlField::Flag() const {
  bool on = false;
  if (present() && !YAML::convert<bool>::decode(node_, on))
    Refuse(Quoted(Text()) + " is neither true nor false");
  return on;
}

std::string YamlField::Describe(std::string_view message) const {
  return fmt::format("line {}: {}{}{}", line_, Printable(key_), key_.empty() ? "" : ": ", message);
}

void YamlField::Refuse(std::string_view message) const {
  if (status_.ok()) status_ = absl::InvalidArgumentError(Describe(message));
}

void YamlField::Check(const absl::Status& status) const {
  if (!status.ok()) Refuse(Message(status));
}

}  // namespace nlc
