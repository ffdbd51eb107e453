#include "base/log.h"

#include <utility>

#include "absl/strings/str_replace.h"
#include "base/strings.h"

namespace nlc::log {
namespace {

Sink& CurrentSink() {
  static auto* const kSink = new Sink;  // never destroyed, as threads may log during exit
  return *kSink;
}

}  // namespace

void SetSink(Sink sink) { CurrentSink() = std::move(sink); }

void Write(Level level, std::string_view message, const Fields& fields) {
  if (const Sink& sink = CurrentSink()) sink(level, message, fields);
}

std::atomic<uint64_t>& DroppedLines() {
  static std::atomic<uint64_t> count = 0;
  return count;
}

std::string FormatText(std::string_view message, const Fields& fields) {
  std::string line = Printable(message);
  for (const Field& field : fields) {
    const std::string value =
        Printable(absl::StrReplaceAll(field.value, {{"\\", "\\\\"}, {"\"", "\\\""}}));
    const bool bare = !value.empty() && value.find_first_of(" =\\") == std::string::npos;
    line += fmt::format(" {0}={2}{1}{2}", field.key, value, bare ? "" : "\"");
  }
  return line;
}

}  // namespace nlc::log
