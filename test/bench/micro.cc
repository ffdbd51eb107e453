// The hot paths, and how they scale. The argument of a benchmark is the number of nodes, each of
// which has 30 pods.

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "controller/time_queue.h"
#include "kube/client/decode.h"
#include "metrics/scrape.h"
#include "test/bench/replay.h"
#include "test/bench/samples.h"

namespace nlc::bench {
namespace {

// A benchmark that has gone wrong must not print a figure.
void Require(bool condition, const char* what) {
  if (condition) return;
  fmt::print(stderr, "the benchmark is broken: {}\n", what);
  std::abort();
}

int NodesOf(const benchmark::State& state) { return static_cast<int>(state.range(0)); }

double HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

template <typename Object>
void TimeDecoding(benchmark::State& state, const std::string& bytes) {
  // As in a cache, the strings that objects share are already there.
  const absl::StatusOr<Object> cached = kube::Decode<Object>(bytes);
  Require(cached.ok(), "the sample does not decode");
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(kube::Decode<Object>(bytes));
  state.counters["bytes"] = static_cast<double>(bytes.size());
}

void DecodeLease(benchmark::State& state) {
  TimeDecoding<kube::Lease>(state, EncodeLease(1, 1, 1));
}
void DecodeNode(benchmark::State& state) { TimeDecoding<kube::Node>(state, EncodeNode(1, 1)); }
void DecodePod(benchmark::State& state) { TimeDecoding<kube::Pod>(state, EncodePod(1, 1)); }

// Taking the earliest deadline, and giving its node a new one.
void Deadline(benchmark::State& state) {
  // The names exist before the queue does, as they do in the controller.
  std::vector<Symbol> names(NodesOf(state));
  for (size_t i = 0; i < names.size(); ++i) names[i] = std::to_string(i);
  controller::TimeQueue deadlines;
  Instant next;
  for (const Symbol& name : names) deadlines.Set(name, next += 1ms);
  for ([[maybe_unused]] auto iteration : state) deadlines.Set(deadlines.first(), next += 1ms);
}

// Plays the stream for a while, and returns the time that the replica took over it.
Duration PlayFor(Replay& replay, Duration length, int64_t& heartbeats) {
  Duration busy{};
  for (const Instant end = replay.Now() + length; replay.Now() < end;) {
    const Replay::Batch batch = replay.NextBatch();
    const Instant began = MonotonicNow();
    replay.Play(batch);
    busy += MonotonicNow() - began;
    heartbeats += batch.heartbeats;
  }
  return busy;
}

// From the bytes of a watch event to the published snapshot. Also gives the heap in use.
void Heartbeat(benchmark::State& state) {
  const double heap_before = HeapBytes();
  Replay replay(NodesOf(state));
  for ([[maybe_unused]] auto iteration : state) {
    int64_t heartbeats = 0;
    const Duration busy = PlayFor(replay, 60s, heartbeats);
    Require(replay.board().Cluster()->stats.lease_heartbeats >= static_cast<uint64_t>(heartbeats),
            "heartbeats were lost");
    state.SetIterationTime(ToSeconds(busy) / static_cast<double>(heartbeats));
  }
  state.counters["heap_per_node_with_pods"] = (HeapBytes() - heap_before) / NodesOf(state);
}

// A minute in which a third of the nodes are marked and tainted, and their pods marked. It includes
// the other nodes' heartbeats, and making up the server's answers.
void ZoneFailure(benchmark::State& state) {
  Replay replay(NodesOf(state));
  const auto dead = static_cast<uint64_t>((NodesOf(state) + kZones - 1) / kZones);
  int64_t heartbeats = 0;
  PlayFor(replay, 10s, heartbeats);
  replay.FailZone();
  for ([[maybe_unused]] auto iteration : state) {
    const double seconds = ToSeconds(PlayFor(replay, 60s, heartbeats));
    state.SetIterationTime(seconds);
    state.counters["seconds_per_dead_node"] = seconds / static_cast<double>(dead);
  }
  const model::StepCounts applied = replay.board().Cluster()->stats.applied;
  Require(applied[model::Step::kMarkUnknown] == dead, "the wrong nodes were marked");
  Require(applied[model::Step::kMarkPods] == dead * kPodsPerNode, "the wrong pods were marked");
}

// How much the heap grows while every cache is listed again. Nothing has changed meanwhile.
void Relist(benchmark::State& state) {
  const double empty = HeapBytes();
  Replay replay(NodesOf(state));
  const double at_rest = HeapBytes();
  double peak = at_rest;
  int pages = 0;
  for ([[maybe_unused]] auto iteration : state) {
    replay.Relist([&] {
      peak = std::max(peak, HeapBytes());
      ++pages;
    });
  }
  Require(pages > NodesOf(state) * kPodsPerNode / kPageSize, "the pods were not listed again");
  state.counters["peak_heap_over_heap_at_rest"] = (peak - empty) / (at_rest - empty);
}

void Scrape(benchmark::State& state) {
  const Replay replay(NodesOf(state));
  std::array<char, size_t{32} << 10U> buffer{};
  for ([[maybe_unused]] auto iteration : state) {
    metrics::Scrape scrape(replay.board().All(), replay.Now(), /*per_node=*/true);
    size_t bytes = 0;
    while (const size_t read = scrape.Read(buffer)) bytes += read;
    state.counters["bytes"] = static_cast<double>(bytes);
  }
}

void AtScale(benchmark::internal::Benchmark* run) {
  run->Arg(1000)->Arg(5000)->Arg(50000)->Iterations(1)->UseManualTime();
}

BENCHMARK(DecodeLease);
BENCHMARK(DecodeNode);
BENCHMARK(DecodePod);
BENCHMARK(Deadline)->Arg(5000)->Arg(50000);
BENCHMARK(Heartbeat)->Apply(AtScale);
BENCHMARK(ZoneFailure)->Apply(AtScale)->Unit(benchmark::kMillisecond);
BENCHMARK(Relist)->Arg(5000)->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(Scrape)->Arg(1000)->Arg(5000)->Iterations(20)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace nlc::bench
