// Structured logging. A message is a constant; whatever varies goes in fields, which are escaped,
// so that text from the cluster cannot forge a line. Thread-safe.
//
//   log::Info("Marked the node Unknown", {{"node", name}, {"silence", silence}});

#ifndef NLC_BASE_LOG_H_
#define NLC_BASE_LOG_H_

#include <fmt/format.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/status/status.h"
#include "base/time.h"

namespace nlc::log {

enum class Level : uint8_t { kDebug, kInfo, kWarning, kError };

struct Field {
  Field(std::string_view name, std::string_view text) : key(name), value(text) {}
  Field(std::string_view name, Duration time) : key(name), value(FormatDuration(time)) {}
  Field(std::string_view name, const absl::Status& status) : key(name), value(status.message()) {}
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  Field(std::string_view name, Number number) : key(name), value(fmt::format("{}", number)) {}

  std::string_view key;  // a literal
  std::string value;
};
using Fields = std::vector<Field>;

using Sink = std::function<void(Level, std::string_view message, const Fields&)>;

// Directs the log. Without a sink, lines are dropped. Call it while no other thread can log.
void SetSink(Sink sink);

void Write(Level level, std::string_view message, const Fields& fields = {});

inline void Debug(std::string_view message, const Fields& fields = {}) {
  Write(Level::kDebug, message, fields);
}
inline void Info(std::string_view message, const Fields& fields = {}) {
  Write(Level::kInfo, message, fields);
}
inline void Warning(std::string_view message, const Fields& fields = {}) {
  Write(Level::kWarning, message, fields);
}
inline void Error(std::string_view message, const Fields& fields = {}) {
  Write(Level::kError, message, fields);
}

// Counts the lines that the sink had no room for.
std::atomic<uint64_t>& DroppedLines();

// `message key=value key="two words"`, on one line whatever the values hold.
std::string FormatText(std::string_view message, const Fields& fields);

}  // namespace nlc::log

#endif  // NLC_BASE_LOG_H_
