// Builds prometheus-cpp's metric families. There is no registry: every scrape makes them afresh
// from a snapshot.

#ifndef NLC_METRICS_FAMILIES_H_
#define NLC_METRICS_FAMILIES_H_

#include <prometheus/metric_family.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"

namespace nlc::metrics {

using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// Begin a family with Gauge or Counter, and then Add its series. The values of labels must be valid
// UTF-8, or Prometheus refuses the whole scrape.
class Families {
 public:
  Families& Gauge(std::string_view name, std::string_view help) {
    return Begin(name, help, prometheus::MetricType::Gauge);
  }
  Families& Counter(std::string_view name, std::string_view help) {
    return Begin(name, help, prometheus::MetricType::Counter);
  }

  template <typename Number>
  void Add(Number value, Labels labels = {}) {
    AddSeries(static_cast<double>(value), labels);
  }

  // One series for each of `names`, with the value at the same index.
  template <typename Values>
  void AddEach(const Values& values, std::string_view label,
               std::span<const std::string_view> names) {
    for (size_t i = 0; i < names.size(); ++i) Add(values[i], {{label, names[i]}});
  }

  // A whole family, from a Histogram of base/histogram.h.
  template <typename Observed>
  void Histogram(std::string_view name, std::string_view help, const Observed& observed) {
    AddHistogram(name, help, Observed::kUpperBounds, observed.counts, observed.sum_seconds);
  }

  // In Prometheus' text format.
  std::string Text() const;

 private:
  Families& Begin(std::string_view name, std::string_view help, prometheus::MetricType type);
  void AddSeries(double value, Labels labels);
  void AddHistogram(std::string_view name, std::string_view help, std::span<const double> bounds,
                    std::span<const uint64_t> counts, double sum);

  std::vector<prometheus::MetricFamily> families_;
};

// In whole milliseconds, and never negative. From kLongAgo or to kNever it is infinite.
double SecondsBetween(Instant start, Instant end);

}  // namespace nlc::metrics

#endif  // NLC_METRICS_FAMILIES_H_
