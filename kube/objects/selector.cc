#include "kube/objects/selector.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "kube/objects/validation.h"

namespace nlc::kube {
namespace {

using Requirement = Selector::Requirement;

bool Meets(const StringMap& labels, const Requirement& requirement) {
  using enum Requirement::Operator;
  const auto& [key, op, values] = requirement;
  const std::optional<std::string_view> label = Find(labels, key);
  if (!label) return op == kNotIn || op == kDoesNotExist;
  if (op == kExists || op == kDoesNotExist) return op == kExists;
  if (op == kIn || op == kNotIn) {
    return (std::find(values.begin(), values.end(), *label) != values.end()) == (op == kIn);
  }
  int64_t number = 0;
  int64_t bound = 0;
  return absl::SimpleAtoi(ToAbsl(*label), &number) && absl::SimpleAtoi(values.at(0), &bound) &&
         (op == kGreaterThan ? number > bound : number < bound);
}

class SelectorParser {
 public:
  explicit SelectorParser(std::string_view text) : rest_(text) { Skip(0); }

  absl::StatusOr<Selector> Parse() {
    Selector selector;
    if (rest_.empty()) return selector;
    do {
      NLC_ASSIGN_OR_RETURN(Requirement requirement, ParseRequirement());
      NLC_RETURN_IF_ERROR(requirement.Validate());
      selector.requirements.push_back(std::move(requirement));
    } while (Take(","));
    if (!rest_.empty()) return Expected("a comma");
    return selector;
  }

 private:
  absl::StatusOr<Requirement> ParseRequirement() {
    using enum Requirement::Operator;
    const bool negated = Take("!");
    if (NextWord().empty()) return Expected("a label key");
    const std::string key = TakeWord();
    if (negated) return Requirement{key, kDoesNotExist};
    if (rest_.empty() || rest_.starts_with(',')) return Requirement{key, kExists};
    if (Take("==") || Take("=")) return Requirement{key, kIn, {TakeWord()}};
    if (Take("!=")) return Requirement{key, kNotIn, {TakeWord()}};
    if (Take(">")) return Requirement{key, kGreaterThan, {TakeWord()}};
    if (Take("<")) return Requirement{key, kLessThan, {TakeWord()}};

    if (NextWord() != "in" && NextWord() != "notin") return Expected("=, !=, in, notin, > or <");
    Requirement requirement{key, TakeWord() == "in" ? kIn : kNotIn};
    if (!Take("(")) return Expected("values in parentheses");
    do {
      requirement.values.push_back(TakeWord());
    } while (Take(","));
    if (!Take(")")) return Expected("a comma or a closing parenthesis");
    return requirement;
  }

  // Empty before a symbol and at the end of the text. A label's value may be empty.
  std::string_view NextWord() const {
    return rest_.substr(0, rest_.find_first_of(" \t\r\n=!(),<>"));
  }

  std::string TakeWord() {
    std::string word(NextWord());
    Skip(word.size());
    return word;
  }

  bool Take(std::string_view symbol) {
    if (!rest_.starts_with(symbol)) return false;
    Skip(symbol.size());
    return true;
  }

  // Also skips the white space that follows.
  void Skip(size_t count) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n", count), rest_.size()));
  }

  absl::Status Expected(std::string_view what) const {
    return InvalidArgument("expected {} at {}", what, rest_.empty() ? "the end" : Quoted(rest_));
  }

  std::string_view rest_;
};

}  // namespace

absl::Status Selector::Requirement::Validate() const {
  NLC_RETURN_IF_ERROR(ValidateKey(key));
  for (const std::string& value : values) NLC_RETURN_IF_ERROR(ValidateLabelValue(value));
  using enum Operator;
  if (op == kIn || op == kNotIn) {
    if (values.empty()) return InvalidArgument("{} needs at least one value", Quoted(key));
  } else if (op == kExists || op == kDoesNotExist) {
    if (!values.empty()) return InvalidArgument("a test for {} takes no values", Quoted(key));
  } else if (int64_t bound = 0; values.size() != 1 || !absl::SimpleAtoi(values.front(), &bound)) {
    return InvalidArgument("{} must be compared with one whole number", Quoted(key));
  }
  return absl::OkStatus();
}

bool Selector::Matches(const StringMap& labels) const {
  return std::all_of(requirements.begin(), requirements.end(),
                     [&](const Requirement& requirement) { return Meets(labels, requirement); });
}

absl::StatusOr<Selector> ParseSelector(std::string_view text) {
  if (text.size() > kMaxSelectorBytes) {
    return InvalidArgument("it is longer than the limit of {} bytes", kMaxSelectorBytes);
  }
  return SelectorParser(text).Parse();
}

}  // namespace nlc::kube
