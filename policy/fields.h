// Walks a YAML document strictly, with errors that give the line and the key.

#ifndef NLC_POLICY_FIELDS_H_
#define NLC_POLICY_FIELDS_H_

#include <yaml-cpp/yaml.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace nlc::policy {

// One value of the document, which may be absent. A null value counts as absent.
class Field {
 public:
  explicit Field(const YAML::Node& root) : Field("", root, 1) {}
  Field(const Field&) = default;
  // Assigning to a YAML::Node would change the document.
  Field& operator=(const Field&) = delete;

  bool present() const { return !node_.IsNull(); }
  bool is_text() const { return node_.IsScalar(); }
  bool tagged() const { return node_.Tag().size() > 1 && node_.Tag().starts_with('!'); }
  const std::string& key() const { return key_; }
  int line() const { return line_; }

  // Fails unless this is absent, or a mapping with no other keys than these.
  absl::Status ExpectKeys(std::initializer_list<std::string_view> keys) const;
  Field operator[](std::string_view key) const;

  // These two are empty if the field is absent.
  absl::StatusOr<std::vector<Field>> Entries() const;
  absl::StatusOr<std::vector<Field>> Items() const;

  // Any scalar, as it was written, so that `1` and `"1"` are the same.
  absl::StatusOr<std::string> Text() const;

  // "line N: key: <message>"
  std::string Describe(std::string_view message) const;
  absl::Status Error(std::string_view message) const;
  // Gives a failure this field's line and key.
  absl::Status Locate(const absl::Status& status) const;

 private:
  Field(std::string key, const YAML::Node& node, int line)
      : key_(std::move(key)), node_(node), line_(line) {}

  std::string key_;  // of an item, its list's
  YAML::Node node_;
  int line_;  // of an absent field, its parent's
};

}  // namespace nlc::policy

#endif  // NLC_POLICY_FIELDS_H_
