// Markup. Text can only get into it escaped, by way of Fill.

#ifndef NLC_CMD_NLCTL_HTML_H_
#define NLC_CMD_NLCTL_HTML_H_

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "absl/strings/str_replace.h"
#include "base/strings.h"

namespace nlc::nlctl {

struct Html {
  Html& operator+=(const Html& more) {
    source += more.source;
    return *this;
  }

  std::string source;
};

inline std::string Escape(const Html& html) { return html.source; }
inline std::string Escape(double percent) { return fmt::format("{:.2f}%", percent); }
inline std::string Escape(std::string_view text) {
  return absl::StrReplaceAll(Printable(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

template <typename... Values>
Html Fill(std::string_view pattern, const Values&... values) {
  return {fmt::format(fmt::runtime(pattern), Escape(values)...)};
}

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_HTML_H_
