#include "cmd/nlctl/output.h"

#include <google/protobuf/stubs/common.h>
#include <google/protobuf/util/json_util.h>

#include <string>
#include <utility>

#include "base/status.h"
#include "base/strings.h"
#include "cmd/nlctl/incident_views.h"
#include "cmd/nlctl/node_views.h"
#include "cmd/nlctl/report_page.h"
#include "cmd/nlctl/workload_views.h"

namespace nlc::nlctl {

Exit ExitFor(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) return Exit::kBadUsage;
  const bool transient = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
                         absl::IsResourceExhausted(status) || absl::IsCancelled(status);
  return transient ? Exit::kNoAnswer : Exit::kRefused;
}

void Terminal::Tell(std::string_view prefix, std::string_view text) const {
  errors << prefix << Printable(text) << '\n';
}

Exit Terminal::Conclude(const absl::Status& status) const {
  if (status.ok()) return Exit::kDone;
  Tell("error: ", Message(status));
  return ExitFor(status);
}

template <typename Response, typename Item>
void Output::List(const Response& response, const google::protobuf::RepeatedPtrField<Item>& items,
                  Row (*header)(bool), Row (*row)(const Item&, const v1::Replica&, bool),
                  std::string_view if_empty) {
  if (PrintJson(response)) return;
  Warn(response.replica());
  if (wide()) terminal_.Tell("Replica: ", DescribeReplica(response.replica()));
  if (items.empty()) return terminal_.Tell("", if_empty);
  table_.Add(header(wide()));
  for (const Item& item : items) table_.Add(row(item, response.replica(), wide()));
  table_.Flush();
}

void Output::Show(const v1::GetStatusResponse& status) {
  if (!PrintJson(status)) DescribeStatus(status, NameOf(invocation_.program), table_);
  table_.Flush();
}

void Output::Show(const v1::ListWorkloadsResponse& response) {
  List(response, response.workloads(), WorkloadHeader, WorkloadRow, "No workload is hurt.");
  if (response.total_count() > response.workloads_size()) {
    terminal_.Tell("Warning: ", fmt::format("these are the worst {} of {}",
                                            response.workloads_size(), response.total_count()));
  }
}

void Output::Show(const v1::ForecastResponse& forecast) {
  if (PrintJson(forecast)) return;
  Warn(forecast.replica());
  DescribeForecast(forecast, wide(), table_);
  table_.Flush();
}

void Output::Show(const v1::GetTimelineResponse& timeline) {
  if (PrintJson(timeline)) return;
  Warn(timeline.replica());
  if (timeline.incidents().empty()) terminal_.Tell("", "Nothing is on record.");
  DescribeTimeline(timeline, table_);
  table_.Flush();
}

void Output::Show(const v1::GetReportResponse& report) {
  if (PrintJson(report)) return;
  Warn(report.replica());
  if (invocation_.output == "html") {
    terminal_.out << ReportPage(report);
  } else {
    DescribeReport(report, table_);
  }
  table_.Flush();
}

void Output::Show(const v1::Node& node) {
  if (!PrintJson(node)) Explain(node, wide(), table_);
  table_.Flush();
}

void Output::Show(const v1::ListNodesResponse& response) {
  List(response, response.nodes(), NodeHeader, NodeRow, "No nodes found.");
}

void Output::Show(const v1::ListZonesResponse& response) {
  List(response, response.zones(), ZoneHeader, ZoneRow, "No zones found.");
}

void Output::Show(const v1::ListBoundPodsResponse& response) {
  List(response, response.pods(), PodHeader, PodRow, "No pods are bound to that node.");
}

void Output::Show(const v1::WatchBoundPodsResponse& response) {
  List(response, response.pods(), PodHeader, PodRow, "No pods are bound to that node.");
}

bool Output::PrintJson(const google::protobuf::Message& message) {
  if (invocation_.output != "json") return false;
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = !invocation_.follow;
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = true;
#else
  options.always_print_primitive_fields = true;
#endif
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(message, &json, options).ok()) {
    terminal_.out.setstate(std::ios::failbit);
  }
  terminal_.out << json << (invocation_.follow ? "\n" : "") << std::flush;
  return true;
}

void Output::Warn(const v1::Replica& replica) {
  const std::set<int> before = std::exchange(warned_, {});
  for (const v1::Notice& notice : replica.notices()) {
    warned_.insert(notice.type());
    if (!before.contains(notice.type())) terminal_.Tell("Warning: ", notice.message());
  }
}

}  // namespace nlc::nlctl
