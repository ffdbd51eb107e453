#include "metrics/gauge_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <iterator>

#include "absl/strings/str_replace.h"
#include "base/strings.h"

namespace nlc::metrics {
namespace {

void AppendLabelValue(std::string_view value, std::string& text) {
  constexpr size_t kLongest = 253;
  value = value.substr(0, kLongest);
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(value.begin(), value.end(), plain)) {
    text += value;
  } else {
    text += absl::StrReplaceAll(Printable(value), {{"\\", "\\\\"}, {"\"", "\\\""}});
  }
}

}  // namespace

void GaugeWriter::WriteHeading(std::string_view help) {
  fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} gauge\n", name_, help);
}

void GaugeWriter::Add(double value, Labels labels) {
  text_ += name_;
  char separator = '{';
  for (const auto& [label, label_value] : labels) {
    text_ += separator;
    text_ += label;
    text_ += '=';
    text_ += '"';
    AppendLabelValue(label_value, text_);
    text_ += '"';
    separator = ',';
  }
  text_ += fmt::format("}} {}\n", value);
}

}  // namespace nlc::metrics
