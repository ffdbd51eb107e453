// The verdicts of the checks, and how often each had something to judge. A check that hardly ever
// applies passes whatever the controller does, so a run fails if one applied much less than usual.

#ifndef NLC_TEST_SIM_COVERAGE_H_
#define NLC_TEST_SIM_COVERAGE_H_

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "test/sim/check_list.h"
#include "test/sim/family.h"

namespace nlc::sim {

// A row of kChecks. A name that is not there does not compile.
class Check {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor)
  consteval Check(const char* name)
      : index_(std::ranges::find(kChecks, std::string_view(name), &CheckRow::name) -
               kChecks.begin()) {
    if (index_ == kChecks.size()) throw std::invalid_argument("there is no such check");
  }

  size_t index() const { return index_; }
  std::string_view name() const { return kChecks[index_].name; }

 private:
  size_t index_;
};

// A check has failed.
class Violation : public std::runtime_error {
 public:
  Violation(Check check, const std::string& detail)
      : std::runtime_error(fmt::format("[{}] {}", check.name(), detail)) {}
};

// Of one seed, or of many. It is plain data, which processes can share.
class Coverage {
 public:
  // Counts that the check applied, and returns `holds`.
  bool Judge(Check check, bool holds) {
    ++counts_[check.index()].applied;
    counts_[check.index()].seeds = 1;
    return holds;
  }
  // The same, but throws a Violation unless it holds.
  template <typename... Args>
  void Require(Check check, bool holds, fmt::format_string<Args...> detail, Args&&... args) {
    if (!Judge(check, holds))
      throw Violation(check, fmt::format(detail, std::forward<Args>(args)...));
  }
  // Counts it if the check had something to judge but must let it pass, and returns `excused`.
  bool Excuses(Check check, bool excused) {
    counts_[check.index()].excused += excused ? 1 : 0;
    return excused;
  }

  void Add(const Coverage& other);
  // A line for each check that applied or was excused, or that usually applies in this family.
  std::string Table(Family family, uint64_t seeds) const;
  // A line for each check that applied in less than a quarter of its usual share of the seeds.
  std::vector<std::string> Shortfalls(Family family, uint64_t seeds) const;

 private:
  struct Counts {
    uint64_t seeds = 0;  // in which it applied
    uint64_t applied = 0;
    uint64_t excused = 0;
  };

  std::array<Counts, kChecks.size()> counts_{};
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_COVERAGE_H_
