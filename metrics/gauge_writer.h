// Writes the series of one gauge straight into Prometheus' text format. It is for the per-node
// families, over which prometheus-cpp's serializer takes 200 ms at 5,000 nodes.

#ifndef NLC_METRICS_GAUGE_WRITER_H_
#define NLC_METRICS_GAUGE_WRITER_H_

#include <string>
#include <string_view>

#include "metrics/families.h"

namespace nlc::metrics {

class GaugeWriter {
 public:
  // Appends to `text`.
  GaugeWriter(std::string_view name, std::string& text) : name_(name), text_(text) {}

  void WriteHeading(std::string_view help);

  // The values of labels may hold anything, as a node may write anything into its own status. They
  // are made printable, and cut to the length of the longest node name.
  void Add(double value, Labels labels);

 private:
  std::string_view name_;
  std::string& text_;
};

}  // namespace nlc::metrics

#endif  // NLC_METRICS_GAUGE_WRITER_H_
