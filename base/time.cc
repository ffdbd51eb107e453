#include "base/time.h"

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "base/status.h"
#include "base/strings.h"

namespace nlc {
namespace {

constexpr double kCenturySeconds = 100.0 * 365 * 24 * 60 * 60;

std::string FormatUtc(absl::string_view format, WallTime time) {
  return absl::FormatTime(format, absl::FromUnixMicros(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

}  // namespace

Instant MonotonicNow() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return Instant(std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec));
}

WallTime WallClockNow() {
  return std::chrono::floor<WallTime::duration>(std::chrono::system_clock::now());
}

Instant After(Instant start, Duration delay) {
  if (start == kNever || start == kLongAgo) return start;
  int64_t sum = 0;
  if (__builtin_add_overflow(start.time_since_epoch().count(), delay.count(), &sum)) {
    return delay > 0s ? kNever : kLongAgo;
  }
  return Instant(Duration(sum));
}

Duration FromSeconds(double seconds) {
  return std::chrono::round<Duration>(
      std::chrono::duration<double>(std::clamp(seconds, -kCenturySeconds, kCenturySeconds)));
}

absl::StatusOr<Duration> ParseDuration(std::string_view text) {
  absl::Duration parsed;
  // Go prints microseconds with a micro sign, which Abseil does not read.
  if (!absl::ParseDuration(absl::StrReplaceAll(ToAbsl(text), {{"\u00B5", "u"}}), &parsed)) {
    return InvalidArgument("{} is not a duration such as 50s or 1m30s", Quoted(text));
  }
  if (absl::AbsDuration(parsed) > absl::Seconds(kCenturySeconds)) {
    return InvalidArgument("{} is longer than a century", Quoted(text));
  }
  return absl::ToChronoNanoseconds(parsed);
}

std::string FormatDuration(Duration duration) {
  const auto rounded = std::chrono::round<std::chrono::milliseconds>(duration);
  return rounded == 0s ? "0s" : absl::FormatDuration(absl::FromChrono(rounded));
}

std::string FormatAge(Duration age) {
  const int64_t seconds =
      std::max<int64_t>(std::chrono::round<std::chrono::seconds>(age).count(), 0);
  const auto pair = [](int64_t large, char large_unit, int64_t small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{}{}{}", large, large_unit, small, small_unit);
  };
  const int64_t minutes = seconds / 60;
  const int64_t hours = minutes / 60;
  if (minutes == 0) return fmt::format("{}s", seconds);
  if (hours == 0) return pair(minutes, 'm', seconds % 60, 's');
  if (hours < 24) return pair(hours, 'h', minutes % 60, 'm');
  return pair(hours / 24, 'd', hours % 24, 'h');
}

std::string FormatTime(WallTime time) { return FormatUtc("%E4Y-%m-%dT%H:%M:%SZ", time); }

std::string FormatMicroTime(WallTime time) { return FormatUtc("%E4Y-%m-%dT%H:%M:%E6SZ", time); }

std::optional<WallTime> ParseTime(std::string_view rfc3339) {
  // Abseil also reads "infinite-future" and years of any length.
  constexpr size_t kYearDigits = 4;
  absl::Time parsed;
  if (rfc3339.find('-') != kYearDigits ||
      !absl::ParseTime(absl::RFC3339_full, ToAbsl(rfc3339), &parsed, nullptr)) {
    return std::nullopt;
  }
  return WallTime(std::chrono::microseconds(absl::ToUnixMicros(parsed)));
}

}  // namespace nlc
