#include "kube/objects/validation.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/strings.h"

namespace nlc::kube {
namespace {

constexpr size_t kLongestWord = 63;
constexpr size_t kLongestSubdomain = 253;

bool IsAlphanumeric(char c) { return absl::ascii_isalnum(static_cast<unsigned char>(c)); }

// Letters and digits, with any of `inner` between them.
bool IsWord(std::string_view text, std::string_view inner) {
  return !text.empty() && IsAlphanumeric(text.front()) && IsAlphanumeric(text.back()) &&
         std::all_of(text.begin(), text.end(), [&](char c) {
           return IsAlphanumeric(c) || inner.find(c) != std::string_view::npos;
         });
}

bool IsDnsWord(absl::string_view text) {
  return IsWord(ToStd(text), "-") && text == absl::AsciiStrToLower(text);
}

bool IsSubdomain(std::string_view text) {
  if (text.size() > kLongestSubdomain) return false;
  const auto words = absl::StrSplit(ToAbsl(text), '.');
  return std::all_of(words.begin(), words.end(), IsDnsWord);
}

bool IsLabelWord(std::string_view text) {
  return text.size() <= kLongestWord && IsWord(text, "-_.");
}

}  // namespace

absl::Status ValidateNamespace(std::string_view text) {
  if (text.size() <= kLongestWord && IsDnsWord(ToAbsl(text))) return absl::OkStatus();
  return InvalidArgument(
      "{} is not a namespace: use up to {} lower-case letters and digits, with '-' between them",
      Quoted(text), kLongestWord);
}

absl::Status ValidateObjectName(std::string_view text) {
  if (IsSubdomain(text)) return absl::OkStatus();
  return InvalidArgument(
      "{} is not a name: use up to {} lower-case letters and digits, with '-' or '.' between them",
      Quoted(text), kLongestSubdomain);
}

absl::Status ValidateKey(std::string_view text) {
  const size_t slash = text.find('/');
  const bool valid = slash == std::string_view::npos ? IsLabelWord(text)
                                                     : IsSubdomain(text.substr(0, slash)) &&
                                                           IsLabelWord(text.substr(slash + 1));
  if (valid) return absl::OkStatus();
  return InvalidArgument(
      "{} is not a key: after an optional prefix such as example.com/, use up to {} letters and "
      "digits, with '-', '_' or '.' between them",
      Quoted(text), kLongestWord);
}

absl::Status ValidateLabelValue(std::string_view text) {
  if (text.empty() || IsLabelWord(text)) return absl::OkStatus();
  return InvalidArgument(
      "{} is not a label value: use up to {} letters and digits, with '-', '_' or '.' between them",
      Quoted(text), kLongestWord);
}

}  // namespace nlc::kube
