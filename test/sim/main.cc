// Runs many seeds of the simulation, or shows one. Seeds run in child processes, since the log is
// global and a crash must not lose its seed.

#include <err.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <thread>

#include "absl/strings/numbers.h"
#include "test/sim/scenario.h"

namespace nlc::sim {
namespace {

constexpr std::string_view kUsage =
    "Usage: simulate [--seeds N] [--first SEED] [--jobs N] [--keep-going] [--copies]\n"
    "       simulate --seed SEED [--verbose]\n";
constexpr uint64_t kMostJobs = 256;

struct Arguments {
  uint64_t seeds = 100;
  uint64_t first = 1;
  uint64_t jobs = std::max(1U, std::thread::hardware_concurrency());
  uint64_t seed = 0;  // if set, the one to show
  bool keep_going = false;
  bool copies = false;
  bool verbose = false;
};

// In memory that the children share.
struct Progress {
  std::atomic<uint64_t> taken, finished, failures, seconds;
  std::atomic<uint64_t> verdicts, taints, fences, marks, evictions;
  std::array<uint64_t, kMostJobs> running;  // each job's seed
  std::array<uint64_t, kMostJobs> failed;   // its first to fail, or 0
};

std::optional<Arguments> Parse(std::span<char*> words) {
  Arguments arguments;
  const std::map<std::string_view, uint64_t*> numbers = {{"--seeds", &arguments.seeds},
                                                         {"--first", &arguments.first},
                                                         {"--jobs", &arguments.jobs},
                                                         {"--seed", &arguments.seed}};
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word == "--keep-going") {
      arguments.keep_going = true;
    } else if (word == "--copies") {
      arguments.copies = true;
    } else if (word == "--verbose") {
      arguments.verbose = true;
    } else if (!numbers.contains(word) || i + 1 == words.size() ||
               !absl::SimpleAtoi(words[i + 1], numbers.at(word)) || *numbers.at(word) == 0) {
      fmt::print(stderr, "simulate: {} is unknown or lacks a positive number\n{}", word, kUsage);
      return std::nullopt;
    } else {
      ++i;
    }
  }
  arguments.jobs = std::min({arguments.jobs, arguments.seeds, kMostJobs});
  return arguments;
}

int Show(uint64_t seed, bool verbose) {
  const Result result = Simulate(seed, verbose ? Detail::kEverything : Detail::kTimeline);
  fmt::print("{}seed {} {}\n", result.timeline, seed,
             result.failure.empty() ? "passed" : "failed: " + result.failure);
  return result.failure.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

void Work(const Arguments& arguments, size_t job, Progress& progress) {
  while (arguments.keep_going || progress.failures == 0) {
    const uint64_t index = progress.taken++;
    if (index >= arguments.seeds) return;
    const uint64_t seed = progress.running[job] = arguments.first + index;
    const Result result =
        arguments.copies ? SimulateWithCopies(seed) : Simulate(seed, Detail::kNone);
    ++progress.finished;
    progress.seconds += result.simulated / 1s;
    progress.verdicts += result.coverage.verdicts;
    progress.taints += result.coverage.taints;
    progress.fences += result.coverage.fences;
    progress.marks += result.coverage.marks;
    progress.evictions += result.coverage.evictions;
    if (result.failure.empty()) continue;
    ++progress.failures;
    if (progress.failed[job] == 0) progress.failed[job] = seed;
    fmt::print(stderr, "seed {} failed: {}\n", seed, result.failure);
  }
}

int RunMany(const Arguments& arguments) {
  void* shared =
      mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) err(EXIT_FAILURE, "mmap");
  Progress& progress = *new (shared) Progress();
  std::map<pid_t, size_t> jobs;
  for (size_t job = 0; job < arguments.jobs; ++job) {
    const pid_t child = fork();
    if (child < 0) err(EXIT_FAILURE, "fork");
    if (child == 0) {
      Work(arguments, job, progress);
      return EXIT_SUCCESS;
    }
    jobs[child] = job;
  }
  int status = 0;
  for (pid_t child = 0; (child = wait(&status)) > 0;) {
    if (status == 0) continue;
    ++progress.failures;
    fmt::print(stderr, "seed {} failed: [crash] its process ended with status {:#x}\n",
               progress.running[jobs[child]], status);
  }

  fmt::print(
      "{} seeds, {} failed, in {} simulated hours: {} verdicts, {} NoExecute taints, {} fences, "
      "{} pods marked, {} evicted\n",
      progress.finished.load(), progress.failures.load(), progress.seconds / 3600,
      progress.verdicts.load(), progress.taints.load(), progress.fences.load(),
      progress.marks.load(), progress.evictions.load());
  const uint64_t first_failed =
      std::ranges::min(progress.failed, {}, [](uint64_t seed) { return seed - 1; });  // 0 is last
  if (first_failed != 0 && !arguments.keep_going) Show(first_failed, arguments.verbose);
  return progress.failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace nlc::sim

int main(int argc, char** argv) {
  const auto arguments = nlc::sim::Parse({argv, static_cast<size_t>(argc)});
  if (!arguments) return 2;
  return arguments->seed != 0 ? nlc::sim::Show(arguments->seed, arguments->verbose)
                              : nlc::sim::RunMany(*arguments);
}
