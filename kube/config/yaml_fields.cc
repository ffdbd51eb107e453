#include "kube/config/yaml_fields.h"

#include "base/status.h"
#include "base/strings.h"

namespace nlc::kube {

YamlFields::YamlFields(const YAML::Node& node, std::string_view name, absl::Status& status)
    : node_(node.IsMap() ? node : YAML::Node(YAML::NodeType::Map)), status_(status) {
  if (!node.IsMap() && !node.IsNull()) Refuse(node, name, "a mapping");
}

YAML::Node YamlFields::Raw(const std::string& key) const {
  const YAML::Node value = node_[key];
  return value.IsDefined() ? value : YAML::Node();
}

std::vector<std::string> YamlFields::Keys() const {
  std::vector<std::string> keys;
  for (const auto& entry : node_) keys.push_back(entry.first.Scalar());
  return keys;
}

bool YamlFields::Flag(const std::string& key) const {
  const YAML::Node node = Raw(key);
  bool value = false;
  if (!node.IsNull() && !YAML::convert<bool>::decode(node, value)) {
    Refuse(node, key, "true or false");
  }
  return value;
}

std::vector<std::string> YamlFields::Texts(const std::string& key) const {
  std::vector<std::string> texts;
  for (const auto& item : List(key)) texts.push_back(AsText(item, "each of " + key));
  return texts;
}

std::vector<YamlFields> YamlFields::Maps(const std::string& key) const {
  std::vector<YamlFields> maps;
  for (const auto& item : List(key)) maps.emplace_back(item, "each of " + key, status_);
  return maps;
}

std::string YamlFields::AsText(const YAML::Node& node, std::string_view name) const {
  // A NUL would cut a path or an argument short.
  if (node.IsScalar() && node.Scalar().find('\0') == std::string::npos) return node.Scalar();
  if (!node.IsNull()) Refuse(node, name, "text");
  return "";
}

YAML::Node YamlFields::List(const std::string& key) const {
  const YAML::Node node = Raw(key);
  if (node.IsSequence()) return node;
  if (!node.IsNull()) Refuse(node, key, "a list");
  return {};
}

void YamlFields::Refuse(const YAML::Node& node, std::string_view name,
                        std::string_view expected) const {
  status_.Update(
      InvalidArgument("line {}: {} must be {}", node.Mark().line + 1, Printable(name), expected));
}

}  // namespace nlc::kube
