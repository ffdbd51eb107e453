// Walks a YAML document, with errors that give the line and the key. Link nlc_yaml.

#ifndef NLC_BASE_YAML_FIELD_H_
#define NLC_BASE_YAML_FIELD_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/status.h"
#include "base/yaml.h"

namespace nlc {

// One value of the document. A value that is absent, null or of the wrong type reads as empty. The
// document's first error is recorded in `status`, for the caller to check once.
class YamlField {
 public:
  YamlField(const YAML::Node& root, absl::Status& status);

  bool present() const { return !node_.IsNull(); }
  const YAML::Node& node() const { return node_; }
  const std::string& key() const { return key_; }
  int line() const { return line_; }

  YamlField operator[](std::string_view key) const;
  std::vector<YamlField> Entries() const;
  std::vector<YamlField> Items() const;
  // Refuses every other key of this mapping.
  void ExpectKeys(std::initializer_list<std::string_view> keys) const;

  // Any scalar, as it was written, so that `1` and `"1"` are the same.
  std::string Text() const;
  std::string RequiredText() const;
  std::vector<std::string> Texts() const;
  bool Flag() const;

  // "line N: key: <message>"
  std::string Describe(std::string_view message) const;
  void Refuse(std::string_view message) const;
  // These two record a failure, with this field's line and key.
  void Check(const absl::Status& status) const;
  template <typename T>
  T Check(const absl::StatusOr<T>& result) const {
    Check(result.status());
    return result.value_or(T());
  }

 private:
  YamlField(std::string_view key, const YAML::Node& node, int line, absl::Status& status)
      : key_(key), node_(node), line_(line), status_(status) {}

  std::string key_;        // of an item, its list's
  const YAML::Node node_;  // const, as assigning to a YAML::Node rewrites its document
  int line_;               // of an absent field, its parent's
  absl::Status& status_;
};

}  // namespace nlc

#endif  // NLC_BASE_YAML_FIELD_H_
