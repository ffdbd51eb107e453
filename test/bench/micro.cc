// The hot paths, and how they scale. The argument of a benchmark is the number of nodes, each of
// which has 30 pods.

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "controller/forecast.h"
#include "controller/time_queue.h"
#include "kube/client/decode.h"
#include "kube/objects/names.h"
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

// How much the heap grows while every cache is listed again. Only the Leases have changed.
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

size_t ScrapeOnce(const Replay& replay, Instant now) {
  std::array<char, size_t{32} << 10U> buffer{};
  metrics::Scrape scrape(replay.board().All(), now, /*per_node=*/true);
  size_t bytes = 0;
  while (const size_t read = scrape.Read(buffer)) bytes += read;
  return bytes;
}

void Scrape(benchmark::State& state) {
  const Replay replay(NodesOf(state));
  for ([[maybe_unused]] auto iteration : state)
    state.counters["bytes"] = static_cast<double>(ScrapeOnce(replay, replay.Now()));
}

// From the copy of the controller to the last eviction of a zone that dies.
void ZoneForecast(benchmark::State& state) {
  Replay replay(NodesOf(state));
  int64_t heartbeats = 0;
  PlayFor(replay, 30s, heartbeats);
  std::vector<kube::NodeRef> dead;
  for (const model::NodeSnapshotRef& node : replay.board().All().nodes) {
    if (kube::Find(node->node->labels, kube::kZoneLabel) == "zone-0") dead.push_back(node->node);
  }
  const double at_rest = HeapBytes();
  for ([[maybe_unused]] auto iteration : state) {
    const Instant began = MonotonicNow();
    controller::Forecast forecast(replay.controller(), dead, std::nullopt);
    state.counters["copy_ms"] = 1e3 * ToSeconds(MonotonicNow() - began);
    while (forecast.Advance()) benchmark::ClobberMemory();
    state.counters["heap_MiB"] = (HeapBytes() - at_rest) / (1 << 20);
    const model::Future future = std::move(forecast).Finish();
    const auto evicted = std::count_if(future.pods.begin(), future.pods.end(), [](const auto& pod) {
      return pod.second.evicted != kNever;
    });
    Require(static_cast<size_t>(evicted) == dead.size() * kPodsPerNode,
            "the forecast is not whole");
  }
}

// The loop's longest turn, in milliseconds, in each of the things that are hardest on it. The
// second argument is the number of pods on each node.
void Stalls(benchmark::State& state) {
  const int nodes = NodesOf(state);
  const double empty = HeapBytes();
  Replay replay(nodes, static_cast<int>(state.range(1)));
  const auto note = [&](const char* name) {
    state.counters[name] = 1e3 * ToSeconds(replay.TakeLongestTurn());
  };
  const auto verdicts = [&] {
    return replay.board().Cluster()->stats.applied[model::Step::kMarkUnknown];
  };
  note("start");
  for ([[maybe_unused]] auto iteration : state) {
    int64_t heartbeats = 0;
    state.counters["load_at_rest"] = ToSeconds(PlayFor(replay, 20s, heartbeats)) / 20;
    state.counters["heap_MiB"] = (HeapBytes() - empty) / (1 << 20);
    note("rest");

    std::thread scraper([&replay, now = replay.Now()] { ScrapeOnce(replay, now); });
    PlayFor(replay, 10s, heartbeats);
    scraper.join();
    note("scrape");

    int pages = 0;
    replay.Relist([&] { ++pages; });
    PlayFor(replay, 10s, heartbeats);
    note("relist");
    Require(pages >= nodes * (2 + state.range(1)) / kPageSize, "the caches were not listed again");
    Require(verdicts() == 0, "there was a false verdict");

    replay.FailZone();
    PlayFor(replay, 60s, heartbeats);
    note("third");
    Require(verdicts() == static_cast<uint64_t>((nodes + kZones - 1) / kZones),
            "the wrong nodes were marked");

    for (int zone = 1; zone < kZones; ++zone) replay.FailZone();
    PlayFor(replay, 60s, heartbeats);
    note("hold");
    Require(replay.board().Cluster()->hold.state == model::HoldSnapshot::State::kActive,
            "there was no hold");
    Require(std::ranges::max(replay.board().Cluster()->stats.outages) == 0, "there was an outage");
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
BENCHMARK(ZoneForecast)->Arg(1000)->Arg(5000)->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(Stalls)
    ->Args({1000, 10})
    ->Args({13'000, 10})
    ->Args({130'000, 10})
    ->Args({1'000'000, 0})
    ->Iterations(1)
    ->Unit(benchmark::kSecond);
BENCHMARK(Scrape)->Arg(1000)->Arg(5000)->Iterations(20)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace nlc::bench
