#include "cmd/kubectl-node_lifecycle/stored.h"

#include <string>
#include <utility>

#include "base/status.h"
#include "cmd/nlctl/inquiry.h"
#include "kube/objects/names.h"
#include "timeline/format.h"
#include "timeline/queries.h"

namespace nlc::plugin {
namespace {

namespace v1 = nodelifecycle::v1;

template <typename Request>
absl::Status ShowFromTimeline(const Request& request, const Kubectl& kubectl,
                              const Release& release, const absl::Status& unreachable,
                              nlctl::Output& output) {
  NLC_ASSIGN_OR_RETURN(const Json stored, kubectl.ObjectIfAny(release.OnTimeline("get")));
  const std::string text = AnnotationOf(stored, kube::kTimelineAnnotation);
  v1::Timeline record;
  *record.mutable_start_time() = timeline::ToMessage(WallClockNow());
  if (!text.empty()) {
    NLC_ASSIGN_OR_RETURN(record, WithContext(timeline::Decode(text), "the stored timeline"));
  }
  NLC_ASSIGN_OR_RETURN(auto response, timeline::Answer(request, std::move(record), WallClockNow()));
  v1::Replica& replica = *response.mutable_replica();
  replica.set_companion(release.companion);
  *replica.mutable_read_time() = timeline::ToMessage(WallClockNow());
  v1::Notice& notice = *replica.add_notices();
  notice.set_type(v1::Notice::NO_REPLICA);
  notice.set_message(
      Printable(fmt::format("This is from what is stored, as {}.", Message(unreachable))));
  output.Show(response);
  return absl::OkStatus();
}

}  // namespace

absl::Status AnswerFromStored(const nlctl::Invocation& invocation, const Kubectl& kubectl,
                              const Release& release, const absl::Status& unreachable,
                              nlctl::Output& output) {
  if (invocation.command == nlctl::Command::kTimeline)
    return ShowFromTimeline(TimelineRequest(invocation), kubectl, release, unreachable, output);
  if (invocation.command == nlctl::Command::kReport && !release.dry_run)
    return ShowFromTimeline(ReportRequest(invocation), kubectl, release, unreachable, output);
  return unreachable;
}

}  // namespace nlc::plugin
