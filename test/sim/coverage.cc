#include "test/sim/coverage.h"

namespace nlc::sim {
namespace {

// In how many of the seeds the check must have applied. Chance alone takes an expected 20 below 5
// less than once in 50,000 runs. Where fewer are expected, it could fail a sound run.
uint64_t FloorOf(const CheckRow& row, Family family, uint64_t seeds) {
  const uint64_t expected = seeds * row.usual_percent[static_cast<size_t>(family)] / 100;
  return expected >= 20 ? expected / 4 : 0;
}

}  // namespace

void Coverage::Add(const Coverage& other) {
  for (size_t i = 0; i < counts_.size(); ++i) {
    counts_[i].seeds += other.counts_[i].seeds;
    counts_[i].applied += other.counts_[i].applied;
    counts_[i].excused += other.counts_[i].excused;
  }
}

std::string Coverage::Table(Family family, uint64_t seeds) const {
  constexpr std::string_view kLine = "{:<28}{:>9}{:>9}{:>13}{:>13}\n";
  std::string table = fmt::format(kLine, "check", "seeds", "floor", "applied", "excused");
  for (size_t i = 0; i < counts_.size(); ++i) {
    const auto& [in_seeds, applied, excused] = counts_[i];
    if (applied + excused + kChecks[i].usual_percent[static_cast<size_t>(family)] == 0) continue;
    const uint64_t floor = FloorOf(kChecks[i], family, seeds);
    table += fmt::format(kLine, kChecks[i].name, in_seeds,
                         floor > 0 ? std::to_string(floor) : "none", applied, excused);
  }
  return table;
}

std::vector<std::string> Coverage::Shortfalls(Family family, uint64_t seeds) const {
  std::vector<std::string> lines;
  for (size_t i = 0; i < counts_.size(); ++i) {
    const uint64_t floor = FloorOf(kChecks[i], family, seeds);
    if (counts_[i].seeds >= floor) continue;
    lines.push_back(fmt::format("[{}] applied in {} of {} seeds, and must in {}", kChecks[i].name,
                                counts_[i].seeds, seeds, floor));
  }
  return lines;
}

}  // namespace nlc::sim
