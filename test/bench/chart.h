// The chart of docs/performance.md: how much of an outage's work was done by when.

#ifndef NLC_TEST_BENCH_CHART_H_
#define NLC_TEST_BENCH_CHART_H_

#include <string>
#include <string_view>
#include <vector>

namespace nlc::bench {

// None of the text is escaped.
struct Curve {
  std::string label;
  std::string_view colour;
  bool dashed = false;
  std::vector<double> seconds;  // when each thing was done, in order; not empty
};

// An SVG document.
std::string DrawProgress(std::string_view title, std::string_view time_axis,
                         const std::vector<Curve>& curves);

}  // namespace nlc::bench

#endif  // NLC_TEST_BENCH_CHART_H_
