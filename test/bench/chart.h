// The charts of docs/internals/performance.md, as SVG documents. None of their text is escaped.

#ifndef NLC_TEST_BENCH_CHART_H_
#define NLC_TEST_BENCH_CHART_H_

#include <string>
#include <string_view>
#include <vector>

namespace nlc::bench {

inline constexpr std::string_view kOurColour = "#0072b2";
inline constexpr std::string_view kPeerColour = "#d55e00";

struct Curve {
  std::string label;
  std::string_view colour;
  bool dashed = false;
  std::vector<double> seconds;  // when each thing was done, in order; not empty
};

// How much of the work was done by when.
std::string DrawProgress(std::string_view title, std::string_view time_axis,
                         const std::vector<Curve>& curves);

struct Bar {
  std::string label;
  std::string_view colour;
  double length = 0;
  std::vector<double> dots;
  std::string caption;
};

struct Panel {
  std::string title;
  std::vector<Bar> bars;
};

// Each panel has a scale of its own, from zero.
std::string DrawBars(std::string_view footnote, const std::vector<Panel>& panels);

}  // namespace nlc::bench

#endif  // NLC_TEST_BENCH_CHART_H_
