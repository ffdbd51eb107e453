#include "controller/node/comparison.h"

#include <algorithm>
#include <utility>

namespace nlc::controller {

void Comparison::OnTheirVerdict(std::string_view node, const Liveness& liveness, bool about_to,
                                Instant now, Journal& journal) {
  const Instant ours = std::exchange(ours_at_, kNever);
  // The node's silence began before we were listening, so there is nothing to compare.
  if (ours == kNever && !liveness.ever_heard()) return;
  if (ours != kNever || about_to) {
    const Duration lead = now - std::min(ours, now);
    ++journal.stats.comparisons[model::Comparison::kAgreed];
    journal.stats.verdict_lead.Observe(lead);
    journal.Info("The acting controller agreed with our verdict",
                 {{"node", node}, {"ours_earlier_by", lead}});
  } else {
    ++journal.stats.comparisons[model::Comparison::kOnlyTheirs];
    journal.Warn("The acting controller gave a verdict that we would not have",
                 {{"node", node}, {"last_heard_ago", now - liveness.last_heard()}});
  }
}

void Comparison::OnHeard(std::string_view node, Journal& journal) {
  if (std::exchange(ours_at_, kNever) == kNever) return;
  ++journal.stats.comparisons[model::Comparison::kOnlyOurs];
  journal.Info("A node that we would have marked came back before the acting controller did",
               {{"node", node}});
}

}  // namespace nlc::controller
