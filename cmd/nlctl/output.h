// Prints answers in the form that the user asked for, and warnings and errors beside them.

#ifndef NLC_CMD_NLCTL_OUTPUT_H_
#define NLC_CMD_NLCTL_OUTPUT_H_

#include <cstdint>
#include <ostream>
#include <set>
#include <string_view>

#include "absl/status/status.h"
#include "cmd/nlctl/invocation.h"
#include "cmd/nlctl/table.h"
#include "cmd/nlctl/words.h"
#include "nodelifecycle/v1/service.pb.h"

namespace nlc::nlctl {

// Scripts depend on these numbers.
enum class Exit : uint8_t {
  kDone = 0,
  kRefused = 1,
  kBadUsage = 2,
  kNoAnswer = 3,        // trying again, or another replica, may help
  kStatusRequired = 4,  // the heartbeat is stored, but cannot make the node Ready
};

Exit ExitFor(const absl::Status& status);

struct Terminal {
  void Tell(std::string_view prefix, std::string_view text) const;
  // Prints the error, if it is one.
  Exit Conclude(const absl::Status& status) const;

  std::ostream& out;
  std::ostream& errors;
  bool colour = false;
};

class Output {
 public:
  Output(const Invocation& invocation, const Terminal& terminal)
      : invocation_(invocation), terminal_(terminal) {}

  void Show(const v1::GetStatusResponse& status);
  void Show(const v1::ListWorkloadsResponse& response);
  void Show(const v1::ForecastResponse& forecast);
  void Show(const v1::GetTimelineResponse& timeline);
  void Show(const v1::GetReportResponse& report);
  void Show(const v1::Node& node);
  void Show(const v1::ListNodesResponse& response);
  void Show(const v1::ListZonesResponse& response);
  void Show(const v1::ListBoundPodsResponse& response);
  void Show(const v1::WatchBoundPodsResponse& response);

  // Returns whether the user asked for JSON. A stream of messages has one on each line.
  bool PrintJson(const google::protobuf::Message& message);
  // Prints each notice once, when it appears.
  void Warn(const v1::Replica& replica);

  const Terminal& terminal() const { return terminal_; }
  Table& table() { return table_; }
  bool wide() const { return invocation_.output == "wide"; }

 private:
  template <typename Response, typename Item>
  void List(const Response& response, const google::protobuf::RepeatedPtrField<Item>& items,
            Row (*header)(bool), Row (*row)(const Item&, const v1::Replica&, bool),
            std::string_view if_empty);

  const Invocation& invocation_;
  const Terminal& terminal_;
  Table table_{terminal_.out, terminal_.colour};
  std::set<int> warned_;
};

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_OUTPUT_H_
