#include "base/strings.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <optional>

#include "absl/strings/ascii.h"

namespace nlc {
namespace {

struct Rune {
  char32_t value;
  size_t size;
};

std::optional<Rune> FirstRune(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = static_cast<size_t>(std::countl_one(lead));
  if (size == 0) return Rune{lead, 1};
  if (size == 1 || size > 4 || size > text.size()) return std::nullopt;
  char32_t value = lead & (0x7FU >> size);
  for (const char next : text.substr(1, size - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if ((byte & 0xC0U) != 0x80U) return std::nullopt;
    value = (value << 6U) | (byte & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kSmallestOfSize = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = value >= 0xD800 && value <= 0xDFFF;
  if (value < kSmallestOfSize[size] || value > 0x10FFFF || surrogate) return std::nullopt;
  return Rune{value, size};
}

// Whether a terminal or a log reader would act on the character rather than show it.
bool IsActive(char32_t rune) {
  const bool control = rune < 0x20 || (rune >= 0x7F && rune <= 0x9F);
  const bool separator_or_bidi =
      (rune >= 0x2028 && rune <= 0x202E) || (rune >= 0x2066 && rune <= 0x2069);
  return control || separator_or_bidi;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const std::optional<Rune> rune = FirstRune(text);
    const size_t size = rune ? rune->size : 1;
    if (rune && !IsActive(rune->value)) {
      result += text.substr(0, size);
    } else if (text.front() == '\n') {
      result += "\\n";
    } else {
      for (const char byte : text.substr(0, size)) {
        result += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    }
    text.remove_prefix(size);
  }
  return result;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 256;
  return fmt::format("\"{}{}\"", Printable(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

std::string UrlEscape(std::string_view text) {
  // A segment of nothing but dots would climb the path.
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
