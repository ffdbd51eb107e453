#ifndef NLC_KUBE_CONFIG_YAML_FIELDS_H_
#define NLC_KUBE_CONFIG_YAML_FIELDS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/yaml.h"

namespace nlc::kube {

// Typed access to a YAML mapping, in which a missing or null field reads as empty. So does one of
// the wrong type, and the first of those is recorded in `status`, for the caller to check once.
class YamlFields {
 public:
  // `name` is what an error calls the mapping.
  YamlFields(const YAML::Node& node, std::string_view name, absl::Status& status);

  bool Has(const std::string& key) const { return !Raw(key).IsNull(); }
  YAML::Node Raw(const std::string& key) const;
  std::vector<std::string> Keys() const;

  std::string Text(const std::string& key) const { return AsText(Raw(key), key); }
  bool Flag(const std::string& key) const;
  YamlFields Map(const std::string& key) const { return {Raw(key), key, status_}; }
  std::vector<std::string> Texts(const std::string& key) const;
  std::vector<YamlFields> Maps(const std::string& key) const;

 private:
  std::string AsText(const YAML::Node& node, std::string_view name) const;
  YAML::Node List(const std::string& key) const;
  void Refuse(const YAML::Node& node, std::string_view name, std::string_view expected) const;

  const YAML::Node node_;  // const, as assigning to a YAML::Node rewrites its document
  absl::Status& status_;
};

}  // namespace nlc::kube

#endif  // NLC_KUBE_CONFIG_YAML_FIELDS_H_
