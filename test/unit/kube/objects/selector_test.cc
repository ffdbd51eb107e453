#include "kube/objects/selector.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "kube/objects/validation.h"

namespace nlc::kube {
namespace {

TEST(SelectorTest, MatchesAsKubectlDoes) {
  const StringMap labels = {
      {"blank", ""}, {"cores", "16"}, {"example.com/pool", "edge"}, {"in", "notin"}};
  const auto matches = [&](const char* text) {
    return ParseSelector(text).value().Matches(labels);
  };
  for (const char* text :
       {"", " \n", "cores", "!spot", "! spot", "example.com/pool=edge", "example.com/pool == edge",
        "cores!=8", "spot!=true", "cores in (8, 16)", "cores notin(8)", "spot notin (a)",
        "blank=", "blank=,cores", "blank in ()", "blank in (a,)", "cores>15", "cores < 17",
        "in in (notin)"}) {
    EXPECT_TRUE(matches(text)) << text;
  }
  for (const char* text :
       {"spot", "!cores", "cores=1", "cores!=16", "spot=", "blank!=", "spot in (a)",
        "cores notin (8,16)", "cores>16", "cores<16", "spot<1", "blank<1", "in>0", "cores,spot"}) {
    EXPECT_FALSE(matches(text)) << text;
  }
}

TEST(SelectorTest, SaysWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a=b,", "expected a label key at the end"},
      {"=b", R"(expected a label key at "=b")"},
      {"!", "expected a label key"},
      {"!a=b", R"(expected a comma at "=b")"},
      {"a=b c=d", R"(expected a comma at "c=d")"},
      {"a===b", "expected a comma"},
      {"a: b", "expected =, !=, in"},
      {"a in b", "expected values in parentheses"},
      {"a in (b c)", "closing parenthesis"},
      {"a in (b", "closing parenthesis at the end"},
      {"a>x", "one whole number"},
      {"a>99999999999999999999", "one whole number"},
      {"a/b/c", "is not a key"},
      {"Example.com/a", "is not a key"},
      {"/a", "is not a key"},
      {std::string(64, 'k'), "is not a key"},
      {"a=" + std::string(64, 'v'), "is not a label value"},
      {"a=b-", "is not a label value"},
      {"a=\x1b[2J", R"("\x1b[2J" is not a label value)"},
      {std::string(kMaxSelectorBytes + 1, ' '), "limit of 16384 bytes"},
  };
  for (const auto& [text, error] : cases) {
    EXPECT_THAT(std::string(Message(ParseSelector(text).status())), testing::HasSubstr(error));
  }
}

TEST(ValidationTest, KnowsTheLimitsOfNames) {
  EXPECT_TRUE(ValidateKey(std::string(253, 'p') + "/" + std::string(63, 'K')).ok());
  EXPECT_TRUE(ValidateObjectName("a-1.b").ok());
  EXPECT_TRUE(ValidateNamespace(std::string(63, 'n')).ok());
  for (const char* name : {"", "A", "a..b", "a_b", "-a", "a.", "a/b"}) {
    EXPECT_FALSE(ValidateObjectName(name).ok()) << name;
  }
  EXPECT_FALSE(ValidateObjectName(std::string(254, 'n')).ok());
  EXPECT_FALSE(ValidateNamespace("a.b").ok());
  EXPECT_FALSE(ValidateNamespace(std::string(64, 'n')).ok());
}

}  // namespace
}  // namespace nlc::kube
