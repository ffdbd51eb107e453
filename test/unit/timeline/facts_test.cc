// The table of facts names things in text, which no compiler checks.

#include "model/facts.h"

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "timeline/posting.h"

namespace nlc::timeline {
namespace {

using model::Fact;

TEST(FactsTest, EveryKindBecomesSomethingThatExists) {
  for (int number = 0; number <= static_cast<int>(Fact::Kind::kTookLead); ++number) {
    const Fact fact{.kind = static_cast<Fact::Kind>(number),
                    .node = kube::NodeRef(kube::Node{{.name = "n"}}),
                    .pod = kube::PodRef(kube::Pod{{"p", "uid", "1"}, "default"}),
                    .details = {{"expiry", "never"}, {"stops", "evicted"}, {"time_limit", "1m"}}};
    const model::FactRule rule = model::RuleOf(fact.kind);
    Entry::Type type{};
    EXPECT_EQ(Entry::Type_Parse(std::string(rule.entry.type), &type), !rule.entry.type.empty())
        << number;
    EXPECT_EQ(model::EventOf(fact).has_value(), !rule.event.reason.empty()) << number;
    EXPECT_TRUE(type != Entry::TYPE_UNSPECIFIED || !rule.event.reason.empty() ||
                !rule.log.line.empty())
        << number;
  }
}

TEST(FactsTest, AReasonStaysTextAndAnothersActHasNoEvent) {
  Fact fact{.kind = Fact::Kind::kPauseEnded, .reason = "{node} {"};
  EXPECT_EQ(model::EventOf(fact).value_or(model::Event{}).message,
            "The pause ended because {node} {.");
  fact.actor = model::Actor::kOtherReplica;
  EXPECT_FALSE(model::EventOf(fact).has_value());
}

}  // namespace
}  // namespace nlc::timeline
