#include "base/shedding.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstddef>

#include "base/log.h"
#include "base/time.h"

namespace nlc {
namespace {

struct Tally {
  std::atomic<uint64_t> count = 0;
  std::atomic<Instant> quiet_until = kLongAgo;
};

Tally& TallyOf(ShedReason reason) {
  static std::array<Tally, kShedReasonNames.size()> tallies;
  return tallies[static_cast<size_t>(reason)];
}

}  // namespace

void NoteShed(ShedReason reason) {
  Tally& tally = TallyOf(reason);
  const uint64_t total = ++tally.count;
  const Instant now = MonotonicNow();
  Instant quiet_until = tally.quiet_until;
  if (now < quiet_until || !tally.quiet_until.compare_exchange_strong(quiet_until, now + 10s)) {
    return;
  }
  log::Warning("Shedding clients",
               {{"reason", kShedReasonNames[static_cast<size_t>(reason)]}, {"total", total}});
}

uint64_t ShedCount(ShedReason reason) { return TallyOf(reason).count; }

DescriptorShares DescriptorShares::Now() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const int limit = static_cast<int>(std::min<rlim_t>(files.rlim_cur, INT_MAX));
  const int reserve = std::min(limit / 2, 1024);
  return {.ceiling = limit - reserve,
          .http_connections = std::max(reserve / 4, 1),
          .spare_grpc_connections = std::max(reserve / 8, 1)};
}

}  // namespace nlc
