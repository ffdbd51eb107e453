#include "base/strings.h"

#include <fmt/format.h>
#include <utf8.h>

#include "absl/strings/ascii.h"

namespace nlc {
namespace {

// Whether a terminal or a log reader would act on the character, or hide it.
bool IsActive(char32_t rune) {
  const bool control = rune < 0x20 || (rune >= 0x7F && rune <= 0x9F);
  const bool separator_or_bidi =
      (rune >= 0x2028 && rune <= 0x202E) || (rune >= 0x2066 && rune <= 0x2069);
  return control || separator_or_bidi || rune == 0xFEFF;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  const char* const end = text.data() + text.size();
  const char* next = text.data();
  const char* invalid = utf8::find_invalid(next, end);
  while (next != end) {
    const char* const start = next;
    const bool valid = start != invalid;
    if (!valid) invalid = utf8::find_invalid(++next, end);
    if (valid && !IsActive(utf8::unchecked::next(next))) {
      result += std::string_view(start, next);
    } else if (*start == '\n') {
      result += "\\n";
    } else {
      for (const char byte : std::string_view(start, next)) {
        result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    }
  }
  return result;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 256;
  return fmt::format("\"{}{}\"", Printable(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

std::string UrlEscape(std::string_view text) {
  // A server would resolve a segment of "." or ".." to another path.
  const bool keep_dots = text.find_first_not_of('.') != std::string_view::npos;
  std::string result;
  result.reserve(text.size());
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (absl::ascii_isalnum(byte) || c == '-' || c == '_' || c == '~' || (c == '.' && keep_dots)) {
      result += c;
    } else {
      result += fmt::format("%{:02X}", byte);
    }
  }
  return result;
}

}  // namespace nlc
