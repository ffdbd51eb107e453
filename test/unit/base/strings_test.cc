#include "base/strings.h"

#include <gtest/gtest.h>

#include <string>
#include <thread>
#include <vector>

#include "base/interned.h"
#include "base/log.h"

namespace nlc {
namespace {

TEST(StringsTest, PrintableEscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(Printable("n\u0153ud \U0001F600"), "n\u0153ud \U0001F600");
  EXPECT_EQ(Printable("a\n\x1b[2J\u0085"), R"(a\n\x1b[2J\xc2\x85)");
  EXPECT_EQ(Printable("\u2028"), R"(\xe2\x80\xa8)");
  // Overlong, a surrogate, and cut short.
  EXPECT_EQ(Printable("\xc0\xaf\xed\xa0\x80\xe2\x80"), R"(\xc0\xaf\xed\xa0\x80\xe2\x80)");
  EXPECT_EQ(Quoted(std::string(300, 'x')), '"' + std::string(256, 'x') + "...\"");
}

TEST(StringsTest, UrlEscapeKeepsTextInOneSegment) {
  EXPECT_EQ(UrlEscape("node-1.a_b~"), "node-1.a_b~");
  EXPECT_EQ(UrlEscape("a/b?c=d &\xff"), "a%2Fb%3Fc%3Dd%20%26%FF");
  EXPECT_EQ(UrlEscape(".."), "%2E%2E");
}

TEST(LogTest, AFieldCannotForgeALineOrAnotherField) {
  std::string line;
  log::SetSink([&](log::Level level, std::string_view message, const log::Fields& fields) {
    EXPECT_EQ(level, log::Level::kWarning);
    line = log::FormatText(message, fields);
  });
  log::Warning("Seen", {{"node", "a\" b=\"c\nd"}, {"count", 3}, {"age", 90s}, {"zone", ""}});
  log::SetSink(nullptr);
  log::Info("Dropped");
  EXPECT_EQ(line, R"(Seen node="a\" b=\"c\nd" count=3 age=1m30s zone="")");
}

TEST(InternedTest, EqualValuesShareStorageThatOutlivesTheFirstHolder) {
  Symbol first("zone-a");
  const Symbol second(std::string("zone-a"));
  EXPECT_EQ(first->data(), second->data());
  first = "zone-b";
  EXPECT_FALSE(first == second);
  EXPECT_EQ(*second, "zone-a");
  EXPECT_TRUE(Symbol("") == Symbol());
}

TEST(InternedTest, ThreadsMayRaceToCreateAndDropAValue) {
  const auto churn = [] {
    for (int i = 0; i < 5000; ++i) {
      const std::vector<Symbol> holders(2, Symbol("contested"));
      ASSERT_TRUE(holders.back() == Symbol("contested"));
    }
  };
  const std::jthread other(churn);
  churn();
}

}  // namespace
}  // namespace nlc
