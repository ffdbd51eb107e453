// The project speaks std::string_view. Debian's Abseil has a string_view of its own, and this is
// the one place that bridges the two.

#ifndef NLC_BASE_STRINGS_H_
#define NLC_BASE_STRINGS_H_

#include <string>
#include <string_view>

#include "absl/strings/string_view.h"

namespace nlc {

inline absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view ToStd(absl::string_view text) { return {text.data(), text.size()}; }

// Makes outside text safe for a terminal or a log line: control characters, bidirectional
// overrides, byte order marks and invalid UTF-8 become visible escapes.
std::string Printable(std::string_view text);

// Printable text in double quotes, cut short if it is long.
std::string Quoted(std::string_view text);

// Percent-encodes text for use as one path segment or one query value.
std::string UrlEscape(std::string_view text);

}  // namespace nlc

#endif  // NLC_BASE_STRINGS_H_
