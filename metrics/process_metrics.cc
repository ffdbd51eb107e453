#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/log.h"
#include "base/shedding.h"
#include "base/time.h"
#include "base/version.h"
#include "metrics/families.h"

namespace nlc::metrics {
namespace {

// The fields of /proc/self/stat, under the numbers that proc(5) gives them. Empty without /proc.
std::vector<double> ReadProcessStat() {
  const absl::StatusOr<std::string> text = ReadFile("/proc/self/stat", 4096);
  if (!text.ok()) return {};
  // The second field is the program's name in parentheses, and may hold anything.
  std::vector<double> fields(2);
  for (const absl::string_view word : absl::StrSplit(text->substr(text->rfind(')')), ' ')) {
    double number = 0;
    fields.push_back(absl::SimpleAtod(word, &number) ? number : 0);
  }
  return fields;
}

// The kernel gives it in ticks since boot, on the clock of MonotonicNow.
double StartTimeSeconds(double ticks) {
  const Duration boot = WallClockNow().time_since_epoch() - MonotonicNow().time_since_epoch();
  return ToSeconds(boot) + (ticks / static_cast<double>(sysconf(_SC_CLK_TCK)));
}

int CountOpenFiles() {
  int count = -1;  // the listing's own
  std::error_code error;
  for (std::filesystem::directory_iterator it("/proc/self/fd", error), end; !error && it != end;
       it.increment(error)) {
    ++count;
  }
  return count;
}

}  // namespace

void AddProcessMetrics(Families& out) {
  out.Gauge("node_lifecycle_build_info", "The source that this program was built from.")
      .Add(1, {{"version", Version()}, {"commit", Commit()}});
  out.Counter("node_lifecycle_log_lines_dropped_total", "Log lines lost to a blocked stderr.")
      .Add(log::DroppedLines().load());
  out.Counter("node_lifecycle_clients_shed_total", "Clients that met a limit of our ports.");
  for (size_t i = 0; i < kShedReasonNames.size(); ++i) {
    out.Add(ShedCount(static_cast<ShedReason>(i)), {{"reason", kShedReasonNames[i]}});
  }
  out.Counter("process_cpu_seconds_total", "User and system CPU time.")
      .Add(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    out.Gauge("process_max_fds", "The limit on open file descriptors.").Add(files.rlim_cur);
  }

  constexpr size_t kThreads = 20;
  constexpr size_t kStartTicks = 22;
  constexpr size_t kVirtualBytes = 23;
  constexpr size_t kResidentPages = 24;
  const std::vector<double> stat = ReadProcessStat();
  if (stat.size() <= kResidentPages) return;
  // Worked out once: monitoring takes any change in it for a restart.
  static const double kStartTime = StartTimeSeconds(stat[kStartTicks]);
  out.Gauge("process_start_time_seconds", "When the process started, in Unix time.")
      .Add(kStartTime);
  out.Gauge("process_threads", "Threads.").Add(stat[kThreads]);
  out.Gauge("process_open_fds", "Open file descriptors.").Add(CountOpenFiles());
  out.Gauge("process_virtual_memory_bytes", "Virtual memory.").Add(stat[kVirtualBytes]);
  out.Gauge("process_resident_memory_bytes", "Resident memory.")
      .Add(stat[kResidentPages] * static_cast<double>(sysconf(_SC_PAGESIZE)));
}

}  // namespace nlc::metrics
