// Runs many seeds of the simulation, or shows one. Seeds run in child processes, since the log is
// global and a crash must not lose its seed.

#include <err.h>
#include <fmt/format.h>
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
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "test/sim/scenario.h"

namespace nlc::sim {
namespace {

constexpr std::string_view kUsage =
    "Usage: simulate [FAMILY] [--seeds N] [--first SEED] [--jobs N] [--keep-going] [--copies]\n"
    "       simulate [FAMILY] --seed SEED [--verbose]\n"
    "FAMILY is core (the default), probes, companion, failover or fencing.\n";
constexpr uint64_t kMostJobs = 256;

struct Arguments {
  Family family = Family::kCore;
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
  std::array<Coverage, kMostJobs> coverage;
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
    if (const auto* name = std::ranges::find(kFamilyNames, word); name != kFamilyNames.end()) {
      arguments.family = static_cast<Family>(name - kFamilyNames.begin());
    } else if (word == "--keep-going") {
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

int Show(uint64_t seed, const Arguments& arguments) {
  const Result result =
      Simulate(arguments.family, seed, arguments.verbose ? Detail::kEverything : Detail::kTimeline);
  fmt::print("{}seed {} {}\n", result.timeline, seed,
             result.failure.empty() ? "passed" : "failed: " + result.failure);
  return result.failure.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

void Work(const Arguments& arguments, size_t job, Progress& progress) {
  while (arguments.keep_going || progress.failures == 0) {
    const uint64_t index = progress.taken++;
    if (index >= arguments.seeds) return;
    const uint64_t seed = progress.running[job] = arguments.first + index;
    const Result result = arguments.copies ? SimulateWithCopies(arguments.family, seed)
                                           : Simulate(arguments.family, seed, Detail::kNone);
    ++progress.finished;
    progress.seconds += result.simulated / 1s;
    progress.coverage[job].Add(result.coverage);
    if (result.failure.empty()) continue;
    ++progress.failures;
    if (progress.failed[job] == 0) progress.failed[job] = seed;
    fmt::print(stderr, "seed {} failed: {}\n", seed, result.failure);
  }
}

// Returns whether every seed passed, and every check applied often enough.
bool Summarise(const Progress& progress, Family family) {
  Coverage coverage;
  for (const Coverage& of_job : progress.coverage) coverage.Add(of_job);
  fmt::print("{}{} seeds, {} failed, in {} simulated hours\n",
             coverage.Table(family, progress.finished), progress.finished.load(),
             progress.failures.load(), progress.seconds / 3600);
  if (progress.failures > 0) return false;
  const std::vector<std::string> shortfalls = coverage.Shortfalls(family, progress.finished);
  for (const std::string& line : shortfalls) fmt::print(stderr, "the run failed: {}\n", line);
  return shortfalls.empty();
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

  const bool passed = Summarise(progress, arguments.family);
  const uint64_t first_failed =
      std::ranges::min(progress.failed, {}, [](uint64_t seed) { return seed - 1; });  // 0 is last
  if (first_failed != 0 && !arguments.keep_going) Show(first_failed, arguments);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace nlc::sim

int main(int argc, char** argv) {
  const auto arguments = nlc::sim::Parse({argv, static_cast<size_t>(argc)});
  if (!arguments) return 2;
  return arguments->seed != 0 ? nlc::sim::Show(arguments->seed, *arguments)
                              : nlc::sim::RunMany(*arguments);
}
