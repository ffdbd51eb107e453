#ifndef NLC_BASE_YAML_H_
#define NLC_BASE_YAML_H_

#include <yaml-cpp/yaml.h>

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace nlc {

// What to do with a repeated key, or a second document.
enum class YamlSurplus : uint8_t {
  kRefuse,
  kIgnore,  // as kubectl does: the last of a key counts, and the first document
};

// Reads one YAML or JSON document, in UTF-8 or UTF-16, and applies its merge keys (`<<`).
// No text at all gives a null node.
//
// It refuses a key that is not a scalar, more than 64 levels, and more than 200,000 values or
// 16 MiB of scalars once aliases are expanded, so the result is safe to walk. An error begins
// "line N: " where there is one, and never quotes a value, as it may be a secret.
absl::StatusOr<YAML::Node> ParseYaml(const std::string& text,
                                     YamlSurplus surplus = YamlSurplus::kRefuse);

}  // namespace nlc

#endif  // NLC_BASE_YAML_H_
