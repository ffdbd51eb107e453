// The project's notions of time. Decisions use Instant; WallTime is only for what Kubernetes
// stores.

#ifndef NLC_BASE_TIME_H_
#define NLC_BASE_TIME_H_

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nlc {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

using Duration = std::chrono::nanoseconds;

// A point on this process's monotonic clock.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// A point on somebody's wall clock, which may be wrong and may step.
using WallTime = std::chrono::sys_time<std::chrono::microseconds>;

// What the wall clock may read now, given that clocks disagree.
struct WallClockBounds {
  WallTime earliest;
  WallTime latest;
};

inline constexpr Instant kNever = Instant::max();
inline constexpr Instant kLongAgo = Instant::min();

// Reads CLOCK_BOOTTIME, which keeps counting while the machine is suspended. Thread-safe.
Instant MonotonicNow();
WallTime WallClockNow();

// `start + delay`, saturating. kNever and kLongAgo stay what they are.
Instant After(Instant start, Duration delay);

// Saturates at a century either way, which leaves room to add two of them.
Duration FromSeconds(double seconds);
inline double ToSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// Go's syntax, as Kubernetes flags use it: "50s", "1m30s", "1.5h", "0".
absl::StatusOr<Duration> ParseDuration(std::string_view text);
// The same syntax, rounded to milliseconds.
std::string FormatDuration(Duration duration);
// For people, in at most two units: "45s", "4m12s", "3h5m", "12d". A negative duration is "0s".
std::string FormatAge(Duration age);

// RFC 3339 in UTC, in the precision of Kubernetes' Time and MicroTime.
std::string FormatTime(WallTime time);
std::string FormatMicroTime(WallTime time);
std::optional<WallTime> ParseTime(std::string_view rfc3339);

}  // namespace nlc

#endif  // NLC_BASE_TIME_H_
