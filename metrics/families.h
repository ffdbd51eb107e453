// Builds prometheus-cpp's metric families. There is no registry: every scrape makes them afresh
// from a snapshot.

#ifndef NLC_METRICS_FAMILIES_H_
#define NLC_METRICS_FAMILIES_H_

#include <prometheus/metric_family.h>

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"
#include "model/snapshot.h"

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
    Begin(name, help, prometheus::MetricType::Histogram);
    auto& histogram = families_.back().metric.emplace_back().histogram;
    const auto& bounds = Observed::kUpperBounds;
    for (size_t i = 0; i < observed.counts.size(); ++i) {
      histogram.sample_count += observed.counts[i];
      if (i < bounds.size()) histogram.bucket.push_back({histogram.sample_count, bounds[i]});
    }
    histogram.sample_sum = observed.sum_seconds;
  }

  // In Prometheus' text format.
  std::string Text() const;

 private:
  Families& Begin(std::string_view name, std::string_view help, prometheus::MetricType type);
  void AddSeries(double value, Labels labels);

  std::vector<prometheus::MetricFamily> families_;
};

// In whole milliseconds, and never negative. From kLongAgo or to kNever it is infinite.
double SecondsBetween(Instant start, Instant end);

// In process_metrics.cc: the build, the log, and the standard process_* figures.
void AddProcessMetrics(Families& out);
// In cluster_metrics.cc: everything that needs no look at single nodes.
void AddClusterMetrics(const model::ClusterSnapshot& cluster, Instant now, Families& out);
// In node_metrics.cc: what the nodes' snapshots add up to.
void AddNodeTotals(const std::vector<model::NodeSnapshotRef>& nodes, size_t sharing_identity,
                   Instant now, Families& out);
void AddWorkloads(const std::vector<model::NodeSnapshotRef>& nodes, const model::Hurts& hurts,
                  Instant now, Families& out);

}  // namespace nlc::metrics

#endif  // NLC_METRICS_FAMILIES_H_
