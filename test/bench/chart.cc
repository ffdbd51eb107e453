#include "test/bench/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace nlc::bench {
namespace {

constexpr double kPlotLeft = 56;
constexpr double kPlotRight = 540;
constexpr double kPlotTop = 44;
constexpr double kPlotBottom = 300;

std::string SvgText(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor,
                     text);
}

std::string SvgPoint(double x, double y) { return fmt::format("{:.1f},{:.1f} ", x, y); }

std::string SvgLine(std::string_view points, const Curve& style) {
  return fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='2'{}/>\n", points,
                     style.colour, style.dashed ? " stroke-dasharray='6 4'" : "");
}

double YOfShare(double share) { return std::lerp(kPlotBottom, kPlotTop, share); }

std::string SvgDocument(double height, std::string_view content) {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='{:.0f}' "
      "font-family='sans-serif' "
      "font-size='13' fill='#222'>\n<rect width='100%' height='100%' fill='white'/>\n{}</svg>\n",
      height, content);
}

std::string SvgBar(const Bar& bar, double y, double span) {
  constexpr double kLeft = 130;
  const auto x_of = [span](double value) { return std::lerp(kLeft, kPlotRight, value / span); };
  std::string svg = SvgText(kLeft - 12, y + 4, "end", bar.label);
  svg += fmt::format("<rect x='{}' y='{}' width='{:.1f}' height='16' fill='{}' opacity='.4'/>\n",
                     kLeft, y - 8, x_of(bar.length) - kLeft, bar.colour);
  for (const double dot : bar.dots)
    svg += fmt::format("<circle cx='{:.1f}' cy='{}' r='3' fill='{}'/>\n", x_of(dot), y, bar.colour);
  return svg + SvgText(kPlotRight + 16, y + 4, "start", bar.caption);
}

}  // namespace

std::string DrawProgress(std::string_view title, std::string_view time_axis,
                         const std::vector<Curve>& curves) {
  double span = 1;
  for (const Curve& curve : curves) span = std::max(span, std::ceil(curve.seconds.back()));
  const auto x_of = [span](double seconds) {
    return std::lerp(kPlotLeft, kPlotRight, seconds / span);
  };

  std::string svg = SvgText(kPlotLeft, 24, "start", title);
  for (int percent = 0; percent <= 100; percent += 25) {
    const double y = YOfShare(percent / 100.0);
    svg += SvgLine(SvgPoint(kPlotLeft, y) + SvgPoint(kPlotRight, y), {.colour = "#eee"});
    svg += SvgText(kPlotLeft - 8, y + 4, "end", fmt::format("{}%", percent));
  }
  const int tick = static_cast<int>(std::ceil(span / 8));
  for (int second = 0; second <= span; second += tick)
    svg += SvgText(x_of(second), kPlotBottom + 18, "middle", std::to_string(second));
  svg += SvgText(x_of(span / 2), kPlotBottom + 38, "middle", time_axis);

  double legend_y = kPlotTop;
  for (const Curve& curve : curves) {
    constexpr size_t kSteps = 50;
    std::string points;
    for (size_t step = 0; step <= kSteps; ++step) {
      points += SvgPoint(x_of(curve.seconds[step * (curve.seconds.size() - 1) / kSteps]),
                         YOfShare(static_cast<double>(step) / kSteps));
    }
    svg += SvgLine(points, curve);
    svg +=
        SvgLine(SvgPoint(kPlotRight + 16, legend_y) + SvgPoint(kPlotRight + 44, legend_y), curve);
    svg += SvgText(kPlotRight + 52, legend_y + 4, "start", curve.label);
    legend_y += 22;
  }
  return SvgDocument(350, svg);
}

std::string DrawBars(std::string_view footnote, const std::vector<Panel>& panels) {
  constexpr double kMargin = 16;
  constexpr double kRowHeight = 22;
  std::string svg;
  double y = 24;
  for (const Panel& panel : panels) {
    svg += "<g font-weight='bold'>" + SvgText(kMargin, y, "start", panel.title) + "</g>\n";
    double span = 1;
    for (const Bar& bar : panel.bars) {
      for (const double dot : bar.dots) span = std::max(span, dot);
    }
    for (const Bar& bar : panel.bars) {
      y += kRowHeight;
      svg += SvgBar(bar, y, span);
    }
    y += 2 * kRowHeight;
  }
  return SvgDocument(y + kMargin, svg + SvgText(kMargin, y, "start", footnote));
}

}  // namespace nlc::bench
