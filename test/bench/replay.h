// A whole replica on simulated time, fed by a server that makes its answers up on the spot and
// stores next to nothing. What is measured is then the replica's own time and memory.

#ifndef NLC_TEST_BENCH_REPLAY_H_
#define NLC_TEST_BENCH_REPLAY_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "base/scheduler.h"
#include "kube/client/transport.h"
#include "model/snapshot_board.h"
#include "runtime/replica.h"
#include "test/bench/samples.h"

namespace nlc::bench {

inline constexpr int kPageSize = 500;

class Replay final : private Scheduler, private kube::Transport {
 public:
  // Returns once the replica has loaded its caches and is at rest.
  explicit Replay(int nodes, int pods_per_node = kPodsPerNode);

  // The next heartbeats in the stream, and the time that they span when each node has one in ten
  // seconds. Making them is kept apart from playing them, so that it need not be timed.
  struct Batch {
    std::string frames;
    int heartbeats = 0;
    Duration span{};
  };
  Batch NextBatch();
  void Play(const Batch& batch);

  // Silences the nodes of one more zone.
  void FailZone() { ++failed_zones_; }

  // Expires every watch, and returns once the caches have been listed again.
  void Relist(std::function<void()> before_each_page);

  // The loop's longest turn since the last call, in real time, which is how long a watch or the
  // election would have had to wait.
  Duration TakeLongestTurn() { return std::exchange(longest_turn_, {}); }

  controller::Controller& controller() { return replica_.controller(); }
  const model::SnapshotBoard& board() const { return board_; }
  Instant Now() const override { return now_; }

 private:
  class Call;
  struct Kubelet {
    NodeState state;
    int64_t node_version = 1;
    int64_t lease_version = 1;
  };

  WallTime WallNow() const override;
  std::unique_ptr<kube::Exchange> Start(kube::HttpRequest request,
                                        kube::Receiver& receiver) override;
  void Advance(Duration span);
  void Turn(absl::FunctionRef<void()> work);
  std::string List(std::string_view resource, int first);
  std::string Answer(const kube::HttpRequest& request, std::string_view resource, int index);

  Instant now_;
  int64_t version_ = 1;
  std::vector<Kubelet> kubelets_;
  absl::flat_hash_map<int, int64_t> marked_pods_;  // their versions
  int next_to_beat_ = 0;
  const int pods_per_node_;
  int failed_zones_ = 0;
  Duration longest_turn_{};
  std::function<void()> before_each_page_;
  std::map<std::string, Call*, std::less<>> watches_;
  model::SnapshotBoard board_;
  runtime::Replica replica_;
};

}  // namespace nlc::bench

#endif  // NLC_TEST_BENCH_REPLAY_H_
