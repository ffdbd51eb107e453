#include "base/yaml.h"

#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <cstddef>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "base/strings.h"

namespace nlc {
namespace {

constexpr size_t kMaxDepth = 64;
constexpr size_t kMaxValues = 200'000;
constexpr size_t kMaxScalarBytes = size_t{16} << 20U;

// Measures a document as it would be with its aliases expanded, before any of it is built. It stops
// the parser in the only way that there is, by throwing.
class LimitChecker : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& /*mark*/) override { ++documents_; }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { Add(mark, anchor, {}); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    RequireFirstDocument(mark);
    Add(mark, anchor, {.bytes = value.size()});
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchored_.find(anchor);
    if (target == anchored_.end()) throw YAML::ParserException(mark, "an alias contains itself");
    Add(mark, YAML::NullAnchor, target->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(mark, anchor);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct Extent {
    size_t values = 1;
    size_t bytes = 0;
    size_t depth = 0;
  };
  struct Collection {
    YAML::Mark mark;
    YAML::anchor_t anchor;
    Extent extent;
  };

  void RequireFirstDocument(const YAML::Mark& mark) const {
    if (documents_ > 1) throw YAML::ParserException(mark, "only one document is allowed");
  }

  void RequireDepth(const YAML::Mark& mark, size_t below) const {
    if (open_.size() + below <= kMaxDepth) return;
    throw YAML::ParserException(mark, fmt::format("nested deeper than {} levels", kMaxDepth));
  }

  void Open(const YAML::Mark& mark, YAML::anchor_t anchor) {
    RequireFirstDocument(mark);
    RequireDepth(mark, 1);
    open_.push_back({mark, anchor, {.depth = 1}});
  }

  void Close() {
    const Collection closed = open_.back();
    open_.pop_back();
    Add(closed.mark, closed.anchor, closed.extent);
  }

  void Add(const YAML::Mark& mark, YAML::anchor_t anchor, Extent extent) {
    RequireDepth(mark, extent.depth);
    if (anchor != YAML::NullAnchor) anchored_[anchor] = extent;
    if (open_.empty()) return;
    Extent& parent = open_.back().extent;
    parent.values += extent.values;
    parent.bytes += extent.bytes;
    parent.depth = std::max(parent.depth, extent.depth + 1);
    if (parent.values > kMaxValues || parent.bytes > kMaxScalarBytes) {
      throw YAML::ParserException(
          mark, fmt::format("more than {} values or {} MiB, with aliases expanded", kMaxValues,
                            kMaxScalarBytes >> 20U));
    }
  }

  int documents_ = 0;
  std::vector<Collection> open_;
  absl::flat_hash_map<YAML::anchor_t, Extent> anchored_;
};

// yaml-cpp queues every token of an open bracket before LimitChecker hears of the first. Brackets
// in strings count here too, hence the margin.
void CheckBrackets(std::string_view text) {
  YAML::Mark mark;
  size_t open = 0;
  for (const char c : text) {
    if (c == '\n') ++mark.line;
    if ((c == ']' || c == '}') && open > 0) --open;
    if ((c == '[' || c == '{') && ++open > 16 * kMaxDepth) {
      throw YAML::ParserException(mark, fmt::format("nested deeper than {} levels", kMaxDepth));
    }
  }
}

void CheckLimits(const std::string& text, YamlSurplus surplus) {
  CheckBrackets(text);
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  LimitChecker checker;
  // Empty documents may follow the first, but yaml-cpp finds no end of them at a stray comma.
  constexpr int kMaxDocuments = 16;
  for (int count = 0; parser.HandleNextDocument(checker) && surplus == YamlSurplus::kRefuse;
       ++count) {
    if (count == kMaxDocuments) {
      throw YAML::ParserException(YAML::Mark::null_mark(), "stray text follows the document");
    }
  }
}

using Keys = absl::flat_hash_set<std::string>;

// Copies into `map` the entries of a mapping, or of a list of them, whose keys it lacks.
void Merge(const YAML::Node& sources, Keys& keys, YAML::Node& map) {
  const auto merge = [&](const YAML::Node& source) {
    if (!source.IsMap()) throw YAML::ParserException(source.Mark(), "<< needs a mapping");
    for (const auto& entry : source) {
      if (keys.insert(entry.first.Scalar()).second) map.force_insert(entry.first, entry.second);
    }
  };
  if (!sources.IsSequence()) return merge(sources);
  for (const auto& source : sources) merge(source);
}

// kubectl applies entries in order, so even a merge overrides the keys before it.
void KeepLastOfEachKey(YAML::Node& map) {
  std::vector<std::pair<YAML::Node, YAML::Node>> entries;
  for (const auto& entry : map) entries.emplace_back(entry.first, entry.second);
  for (const auto& [key, value] : entries) map.remove(key);
  Keys keys;
  for (; !entries.empty(); entries.pop_back()) {
    const auto& [key, value] = entries.back();
    if (key.Scalar() == "<<") {
      Merge(value, keys, map);
    } else if (keys.insert(key.Scalar()).second) {
      map.force_insert(key, value);
    }
  }
}

// yaml-cpp itself neither notices a repeated key nor knows merge keys.
// NOLINTNEXTLINE(misc-no-recursion): at most kMaxDepth deep
void ResolveKeys(YAML::Node node, YamlSurplus surplus) {
  if (node.IsSequence()) {
    for (const auto& item : node) ResolveKeys(item, surplus);
  }
  if (!node.IsMap()) return;
  Keys keys;
  for (const auto& entry : node) {
    const YAML::Node& key = entry.first;
    if (!key.IsScalar()) throw YAML::ParserException(key.Mark(), "a key must be plain text");
    if (!keys.insert(key.Scalar()).second && surplus == YamlSurplus::kRefuse) {
      throw YAML::ParserException(key.Mark(),
                                  fmt::format("the key {} is repeated", Quoted(key.Scalar())));
    }
    ResolveKeys(entry.second, surplus);
  }
  if (!keys.contains("<<") && keys.size() == node.size()) return;
  if (surplus == YamlSurplus::kIgnore) return KeepLastOfEachKey(node);
  const YAML::Node sources = node["<<"];
  node.remove("<<");
  Merge(sources, keys, node);
}

// yaml-cpp's messages do not mention the mistakes that an editor hides.
std::string InvisibleCause(std::string_view text) {
  using Cause = std::pair<std::string_view, std::string_view>;
  for (const auto& [bytes, name] :
       {Cause("\n\t", "tabs where YAML may need spaces"), Cause("\u00A0", "no-break spaces"),
        Cause("\r\r", "doubled CRs"), Cause("\uFEFF\uFEFF", "two byte order marks"),
        Cause(std::string_view("\0\0", 2), "NUL bytes")}) {
    if (text.find(bytes) != std::string_view::npos) return fmt::format("; the file has {}", name);
  }
  return "";
}

}  // namespace

absl::StatusOr<YAML::Node> ParseYaml(const std::string& text, YamlSurplus surplus) {
  // To yaml-cpp a CR ends no line, so a comment would swallow what follows. UTF-16 has a NUL there.
  const auto is_bare_cr = [](char c, char next) {
    return c == '\r' && next != '\n' && next != '\r' && next != '\0';
  };
  if (std::ranges::adjacent_find(text, is_bare_cr) != text.end())
    return InvalidArgument("its lines end in CR alone; save it with LF or CRLF");
  try {
    CheckLimits(text, surplus);
    YAML::Node root = YAML::Load(text);
    ResolveKeys(root, surplus);
    return root;
  } catch (const YAML::Exception& error) {
    // Where yaml-cpp quotes the input, it does so after a colon.
    const std::string cause = Printable(error.msg.substr(0, error.msg.find(": ")));
    if (error.mark.is_null()) return absl::InvalidArgumentError(cause);
    return InvalidArgument("line {}: {}{}", error.mark.line + 1, cause, InvisibleCause(text));
  }
}

}  // namespace nlc
