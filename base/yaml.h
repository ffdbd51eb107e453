#ifndef NLC_BASE_YAML_H_
#define NLC_BASE_YAML_H_

#include <yaml-cpp/yaml.h>

#include <string_view>

#include "absl/status/statusor.h"

namespace nlc {

// Reads one YAML or JSON document, in any encoding that NormalizeText takes, and applies its merge
// keys (`<<`). No text at all gives a null node.
//
// It refuses a second document, a key that is repeated or is not a scalar, more than 64 levels, and
// more than 200,000 values or 16 MiB of scalars once aliases are expanded, so the result is safe to
// walk. An error begins "line N: " where there is one, and never quotes a value, as it may be a
// secret.
absl::StatusOr<YAML::Node> ParseYaml(std::string_view text);

}  // namespace nlc

#endif  // NLC_BASE_YAML_H_
