// Churns nodes and pods under one controller, and fails if its memory keeps growing.

#include <fmt/format.h>

#include <cstdio>
#include <deque>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/time.h"
#include "test/harness/control_plane.h"
#include "test/harness/controller.h"
#include "test/harness/error.h"
#include "test/harness/fleet.h"
#include "test/harness/objects.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

constexpr int kBatchSize = 10;
constexpr int kPodsPerNode = 5;
constexpr int kLiveBatches = 10;
constexpr int kSilentBatches = 6;
constexpr Duration kRound = 1s;
constexpr int kSamples = 20;
constexpr double kMebibyte = 1 << 20;
constexpr double kAllowedGrowth = 0.05;

// Each round, a batch of nodes with new names joins, an older one goes silent, and the oldest,
// whose pods have been evicted by now, is deleted.
class Churn {
 public:
  explicit Churn(const Client& admin) : admin_(admin) {}

  int nodes_created() const { return rounds_ * kBatchSize; }

  void Round() {
    const Instant end = MonotonicNow() + kRound;
    const std::string batch = fmt::format("batch-{}", ++rounds_);
    batches_.push_front(
        fleet_.AddMany(batch, kBatchSize, {.zone = fmt::format("zone-{}", rounds_ % 3)}));
    // A toleration of its own, so that the shared lists churn too.
    std::vector<Toleration> tolerations = TolerateFailure(1);
    tolerations.push_back({.key = batch});
    fleet_.RunPods(batches_.front(), kPodsPerNode, {.tolerations = tolerations});
    if (batches_.size() > kLiveBatches) fleet_.Stop(batches_[kLiveBatches]);
    if (batches_.size() > kLiveBatches + kSilentBatches) {
      for (const std::string& node : batches_.back()) {
        admin_.Delete(PodPath() + "?gracePeriodSeconds=0&fieldSelector=spec.nodeName=" + node);
        fleet_.Remove(node);
      }
      batches_.pop_back();
    }
    SleepFor(end - MonotonicNow());
  }

 private:
  const Client& admin_;
  Fleet fleet_{admin_.endpoint(), {.heartbeat_period = 1s}};
  std::deque<std::vector<std::string>> batches_;
  int rounds_ = 0;
};

void Soak(Duration length) {
  ControlPlane cluster({.audit = false});
  Controller controller(
      {.flags = {"--kubeconfig=" + cluster.WriteKubeconfig(cluster.EndpointFor(kReplicaA)),
                 "--node-monitor-grace-period=4s", "--node-eviction-rate=20"}});
  controller.AwaitLeading();
  Churn churn(cluster.admin());

  fmt::print("{:>8} {:>14} {:>13} {:>13}\n", "seconds", "nodes created", "pods evicted",
             "resident MiB");
  const Instant start = MonotonicNow();
  std::vector<double> resident;
  double evicted = 0;
  for (int sample = 1; sample <= kSamples; ++sample) {
    do {
      churn.Round();
    } while (MonotonicNow() < start + length * sample / kSamples);
    controller.RequireRunning();
    evicted = controller.Scrape().Value("taint_eviction_controller_pod_deletions_total");
    resident.push_back(static_cast<double>(controller.ResidentBytes()) / kMebibyte);
    fmt::print("{:8.0f} {:14} {:13} {:13.1f}\n", ToSeconds(MonotonicNow() - start),
               churn.nodes_created(), evicted, resident.back());
    std::fflush(stdout);
  }

  // Bounded queues and histories fill during the first half.
  const double growth = (resident.back() / resident[(kSamples / 2) - 1]) - 1;
  fmt::print("Memory changed by {:+.1f}% over the second half.\n", 100 * growth);
  if (evicted == 0) Fail("no pod was evicted, so this run shows nothing");
  if (growth > kAllowedGrowth) Fail("that is more than the {}% allowed", 100 * kAllowedGrowth);
}

}  // namespace
}  // namespace nlc::harness

int main(int argc, char** argv) {
  return nlc::harness::RunInterruptibly([&] {
    const auto length = nlc::ParseDuration(argc > 1 ? argv[1] : "10m");
    if (!length.ok()) nlc::harness::Fail("{}", nlc::Message(length.status()));
    nlc::harness::Soak(*length);
  });
}
