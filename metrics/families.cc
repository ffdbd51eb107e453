#include "metrics/families.h"

#include <prometheus/text_serializer.h>

#include <cmath>
#include <limits>

namespace nlc::metrics {

std::string Families::Text() const { return prometheus::TextSerializer().Serialize(families_); }

Families& Families::Begin(std::string_view name, std::string_view help,
                          prometheus::MetricType type) {
  families_.push_back({.name = std::string(name), .help = std::string(help), .type = type});
  return *this;
}

void Families::AddSeries(double value, Labels labels) {
  prometheus::ClientMetric& series = families_.back().metric.emplace_back();
  series.gauge.value = series.counter.value = value;  // the family's type picks one
  series.label.reserve(labels.size());
  for (const auto& [name, text] : labels) {
    series.label.push_back({std::string(name), std::string(text)});
  }
}

double SecondsBetween(Instant start, Instant end) {
  if (end <= start) return 0;
  if (start == kLongAgo || end == kNever) return std::numeric_limits<double>::infinity();
  return std::round(ToSeconds(end - start) * 1000) / 1000;
}

}  // namespace nlc::metrics
