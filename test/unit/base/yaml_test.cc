#include "base/yaml.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "base/file.h"
#include "base/status.h"

namespace nlc {
namespace {

using ::testing::HasSubstr;

std::string AsUtf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const unsigned unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8U);
  }
  return bytes;
}

TEST(FileTest, ReadsUpToALimit) {
  const std::string text = ReadFile("base/file.h", 1'000'000).value();
  EXPECT_THAT(text, HasSubstr("ReadFile"));
  EXPECT_TRUE(ReadFile("base/file.h", text.size()).ok());
  EXPECT_FALSE(ReadFile("base/file.h", text.size() - 1).ok());
  EXPECT_THAT(Message(ReadFile("/dev/zero", 100).status()), HasSubstr("limit of 100 bytes"));
  EXPECT_EQ(Message(ReadFile("base", 100).status()), "cannot read \"base\": Is a directory");
  EXPECT_TRUE(absl::IsNotFound(ReadFile("base/absent", 100).status()));
}

TEST(YamlTest, ReadsTextAsItIsSaved) {
  const std::u16string wide = u"\uFEFFa: 1\r\nb: \u00e9\u20ac\U0001F600\r\n";
  const std::string value = "\u00e9\u20ac\U0001F600";
  for (const std::string& text : {
           "\uFEFF# comment\r\na: 1\r\nb: " + value + "  # more\r\n",
           "---\na: 1\nb: " + value + "\n---\n# nothing\n",
           "{\n\t\"a\":1,\n\t\"b\":\t\"" + value + "\"\n}",
           "x: &x {a: 1, b: lost}\ny: &y {<<: *x}\n<<: [*y, {a: lost}]\nb: " + value,
           AsUtf16(wide, false),
           AsUtf16(wide, true),
       }) {
    const auto root = ParseYaml(text);
    ASSERT_EQ(root.status(), absl::OkStatus()) << text;
    EXPECT_EQ((*root)["a"].Scalar(), "1");
    EXPECT_EQ((*root)["b"].Scalar(), value);
  }
  EXPECT_TRUE(ParseYaml("# empty\n").value().IsNull());
}

TEST(YamlTest, CanIgnoreWhatKubectlIgnores) {
  const YAML::Node root =
      ParseYaml("a: &x {b: 1, b: 2, b: 3}\na: {c: 4}\nd: *x\n---\na: [", YamlSurplus::kIgnore)
          .value();
  EXPECT_EQ(root.size(), 2);
  EXPECT_EQ(root["a"].size(), 1);
  EXPECT_EQ(root["a"]["c"].Scalar(), "4");
  EXPECT_EQ(root["d"].size(), 1);
  EXPECT_EQ(root["d"]["b"].Scalar(), "3");
  EXPECT_FALSE(ParseYaml("a: &a [*a]", YamlSurplus::kIgnore).ok());
}

TEST(YamlTest, RefusesWithTheLineAndTheCause) {
  std::string wide_bomb = "k0: &k0 [x, x]\n";
  std::string deep_bomb = wide_bomb;
  for (int i = 1; i < 100; ++i) {
    wide_bomb += fmt::format("k{0}: &k{0} [*k{1}, *k{1}]\n", i, i - 1);
    deep_bomb += fmt::format("k{0}: &k{0} [*k{1}]\n", i, i - 1);
  }
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a: 1\nb: [1,\nc: }", "line 3: "},
      {"a: 1\na: 2", "line 2: the key \"a\" is repeated"},
      {"a: 1\n---\nb: 2", "line 3: only one document"},
      {"[a]: 1", "line 1: a key must be plain text"},
      {"a: &a [*a]", "line 1: an alias contains itself"},
      {"a:\n\tb: 1\n\tc: 2", "the file has tabs"},
      {"a: *b", "line 1: "},
      {"<<: 1", "line 1: << needs a mapping"},
      {",", "stray text"},
      {std::string(65, '[') + std::string(65, ']'), "deeper than 64"},
      {std::string(1'000'000, '['), "deeper than 64"},
      {deep_bomb, "line 64: nested deeper than 64"},
      {wide_bomb, "more than 200000 values"},
      {"a:\u00A0b\nc: [", "no-break spaces"},
      {std::string(4096, '\0'), "NUL bytes"},
      {"\uFEFF\uFEFF# comment\na: 1", "two byte order marks"},
      {"# comment\ra: 1\r", "CR alone"},
      {"# comment\ra: 1\r\n", "CR alone"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_THAT(Message(ParseYaml(text).status()), HasSubstr(expected)) << text.substr(0, 40);
  }
  EXPECT_EQ(Message(ParseYaml(R"(token: "se\qret")").status()), "line 1: unknown escape character");
}

}  // namespace
}  // namespace nlc
