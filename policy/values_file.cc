#include "policy/values_file.h"

#include <utility>

#include "base/file.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/yaml.h"
#include "policy/fields.h"

namespace nlc::policy {
namespace {

// Helm stores a release's values in one Secret, which holds no more.
constexpr size_t kMaxValuesBytes = size_t{1} << 20U;

absl::StatusOr<KeptPolicy> Parse(const std::string& text) {
  const absl::StatusOr<YAML::Node> document = ParseYaml(text);
  // Anything else is read as a policy file, whose errors name a misspelt or misplaced key.
  if (!document.ok() || !document->IsMap() || (*document)["pools"] ||
      !((*document)["policy"] || (*document)["mode"])) {
    NLC_ASSIGN_OR_RETURN(PolicyFile file, ParsePolicy(text));
    return KeptPolicy{.file = std::move(file), .text = text};
  }
  const Field values(*document);
  NLC_ASSIGN_OR_RETURN(PolicyFile file, ReadPolicy(values["policy"]));
  return KeptPolicy{.file = std::move(file),
                    .text = values["policy"].present() ? YAML::Dump((*document)["policy"]) : "{}",
                    .in_values = true,
                    .for_companion = values["mode"].Text().value_or("") == "companion"};
}

}  // namespace

absl::StatusOr<KeptPolicy> ReadPolicyOrValues(const std::string& path) {
  NLC_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxValuesBytes));
  return WithContext(Parse(text), Printable(path));
}

}  // namespace nlc::policy
