// `scripts/bench failover`: runs the chosen faults under the chosen contenders, keeps each result
// in a file, and reports on all the files that there are.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/time/time.h"
#include "test/bench/chart.h"
#include "test/bench/failover_faults.h"
#include "test/bench/lanes.h"
#include "test/bench/ordinary_faults.h"
#include "test/harness/error.h"
#include "test/harness/files.h"
#include "test/harness/wait.h"
#include "test/nodes/sandbox.h"

// scripts/bench describes them.
ABSL_FLAG(std::vector<std::string>, faults, {}, "");
ABSL_FLAG(std::vector<std::string>, contenders, {}, "");
ABSL_FLAG(int, runs, 5, "");
ABSL_FLAG(absl::Duration, healthy, absl::Minutes(10), "");
ABSL_FLAG(int, loss, 5, "");
ABSL_FLAG(int, load, static_cast<int>(std::thread::hardware_concurrency()), "");

namespace nlc::bench {
namespace {

constexpr std::string_view kFolder = "build/failover";
constexpr int kMostRuns = 20;  // "crash" starts a host for each

struct Fault {
  std::string_view name;
  std::string_view title;
  // One of these two is set.
  std::vector<Figures> (*run_on_lanes)(Lanes&) = nullptr;
  std::vector<Figures> (*run)(const Trial&) = nullptr;
};

constexpr std::array<Fault, 13> kFaults = {{
    {"power", "A node loses power", LosePower},
    {"rack", "Three of seven workers lose power", LoseARack},
    {"hang", "A machine hangs", HangAMachine},
    {"shutdown", "A machine shuts down undrained", ShutAMachineDown},
    {"pause", "A machine pauses for 8 s", PauseAMachine},
    {"connections", "A power loss under open connections", LosePowerUnderOpenConnections},
    {"network", "A node's pod network is down", BreakAPodNetwork},
    {"deleted", "A lost machine's Node is deleted", DeleteALostMachinesNode},
    {"crash", "The kubelet of an only pod crashes", nullptr, CrashTheKubeletOfAnOnlyPod},
    {"partition", "Every worker loses the API server for two minutes", nullptr,
     CutKubeletsFromTheApiServer},
    {"proof", "A StatefulSet's node stops, and its cloud says so", nullptr, LetTheCloudProveItOff},
    {"agent", "A StatefulSet's node loses power, and its BMC says so", nullptr,
     LetAnAgentProveItOff},
    {"healthy", "Healthy nodes under load, restarts and packet loss", nullptr, HarassHealthyNodes},
}};

struct Entrant {
  std::string_view name;
  Contender contender;
  std::string_view colour;
};

constexpr std::array<Entrant, 3> kEntrants = {{{"upstream", Contender::kUpstream, kPeerColour},
                                               {"alone", Contender::kAlone, kOurColour},
                                               {"companion", Contender::kCompanion, "#009e73"}}};

template <typename Choice, std::size_t Count>
std::vector<Choice> Choose(const std::array<Choice, Count>& choices, std::string_view kind,
                           const std::vector<std::string>& names) {
  if (names.empty()) return {choices.begin(), choices.end()};
  std::vector<Choice> chosen;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(choices, name, &Choice::name);
    if (found == choices.end()) harness::Fail("unknown {} \"{}\"; see --help", kind, name);
    chosen.push_back(*found);
  }
  return chosen;
}

std::string ResultFile(const Fault& fault, const Entrant& entrant) {
  return fmt::format("{}/{}-{}.json", kFolder, fault.name, entrant.name);
}

// The whole machine's, since it booted.
struct CpuTicks {
  double busy = 0;
  double all = 0;
};

CpuTicks ReadCpuTicks() {
  constexpr int kColumns = 8;
  constexpr int kIdle = 3;
  constexpr int kWaitingForDisk = 4;
  std::istringstream line(harness::ReadFile("/proc/stat").substr(sizeof "cpu"));
  CpuTicks ticks;
  for (int column = 0; column < kColumns; ++column) {
    double value = 0;
    line >> value;
    ticks.all += value;
    if (column != kIdle && column != kWaitingForDisk) ticks.busy += value;
  }
  return ticks;
}

// `lanes` are those of the entrant's previous fault, if it had any.
void Measure(const Fault& fault, const Entrant& entrant, std::optional<Lanes>& lanes) {
  const Instant began = MonotonicNow();
  fmt::print("Measuring {}, {}.\n", fault.name, entrant.name);
  std::fflush(stdout);
  const Trial trial = {.contender = entrant.contender,
                       .runs = absl::GetFlag(FLAGS_runs),
                       .healthy_for = absl::ToChronoSeconds(absl::GetFlag(FLAGS_healthy)),
                       .busy_loops = absl::GetFlag(FLAGS_load),
                       .loss_percent = absl::GetFlag(FLAGS_loss)};
  if (fault.run != nullptr) {
    lanes.reset();  // a sandbox has room for one cluster
  } else if (!lanes) {
    lanes.emplace(trial);
  }
  const CpuTicks before = ReadCpuTicks();
  const std::vector<Figures> runs = lanes ? fault.run_on_lanes(*lanes) : fault.run(trial);
  const CpuTicks after = ReadCpuTicks();
  const nlohmann::json result = {{"runs", runs},
                                 {"busy", (after.busy - before.busy) / (after.all - before.all)}};
  harness::WriteFile(ResultFile(fault, entrant), result.dump() + "\n");
  fmt::print("That took {:.0f} s.\n", ToSeconds(MonotonicNow() - began));
}

// Of one figure, over all runs.
Bar Summarize(const Entrant& entrant, const std::vector<Figures>& runs, std::size_t figure) {
  std::vector<double> values;
  values.reserve(runs.size());
  for (const Figures& run : runs) values.push_back(run.at(figure).second);
  std::ranges::sort(values);
  const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  const int decimals = runs.front()[figure].first.starts_with("seconds") ? 1 : 0;
  return {
      .label = std::string(entrant.name),
      .colour = entrant.colour,
      .length = median,
      .dots = values,
      .caption = fmt::format("median {0:.{2}f}, worst {1:.{2}f}", median, values.back(), decimals)};
}

void Report() {
  std::vector<Panel> panels;
  for (const Fault& fault : kFaults) {
    Panel panel;
    for (const Entrant& entrant : kEntrants) {
      const std::string text = harness::ReadFile(ResultFile(fault, entrant));
      if (text.empty()) continue;
      const nlohmann::json result = nlohmann::json::parse(text);
      const auto runs = result.at("runs").get<std::vector<Figures>>();
      const Figures& first = runs.at(0);
      fmt::print("\n{}: {} (runs: {}; the machine was {:.0f}% busy)\n", fault.title, entrant.name,
                 runs.size(), 100 * result.at("busy").get<double>());
      for (std::size_t figure = 0; figure < first.size(); ++figure)
        fmt::print("  {:<54}{}\n", first[figure].first, Summarize(entrant, runs, figure).caption);
      panel.title = fmt::format("{}: {}", fault.title, first.at(0).first);
      panel.bars.push_back(Summarize(entrant, runs, 0));
    }
    if (!panel.bars.empty()) panels.push_back(panel);
  }
  const std::string chart = fmt::format("{}/failover.svg", kFolder);
  harness::WriteFile(chart, DrawBars("A bar is the median, and a dot is one run.", panels));
  fmt::print("\nThe chart is in {}\n", chart);
  std::fflush(stdout);
}

void RunChosen(const std::vector<char*>& arguments) {
  if (arguments.size() > 1) harness::Fail("cannot use the argument \"{}\"", arguments[1]);
  const auto faults = Choose(kFaults, "fault", absl::GetFlag(FLAGS_faults));
  const auto entrants = Choose(kEntrants, "contender", absl::GetFlag(FLAGS_contenders));
  if (const int runs = absl::GetFlag(FLAGS_runs); runs < 1 || runs > kMostRuns)
    harness::Fail("--runs must be from 1 to {}", kMostRuns);
  if (absl::GetFlag(FLAGS_healthy) < absl::Minutes(1))
    harness::Fail("--healthy must be 1m or more");
  if (absl::GetFlag(FLAGS_load) < 0) harness::Fail("--load cannot be negative");
  if (const int loss = absl::GetFlag(FLAGS_loss); loss < 0 || loss > 99)
    harness::Fail("--loss must be from 0 to 99");
  std::filesystem::create_directories(kFolder);
  for (const Entrant& entrant : entrants) {
    std::optional<Lanes> lanes;
    for (const Fault& fault : faults) Measure(fault, entrant, lanes);
  }
  Report();
}

}  // namespace
}  // namespace nlc::bench

int main(int argc, char** argv) {
  const std::vector<char*> arguments = absl::ParseCommandLine(argc, argv);
  return nlc::nodes::RunInSandbox(
      [&] { return nlc::harness::RunInterruptibly([&] { nlc::bench::RunChosen(arguments); }); });
}
