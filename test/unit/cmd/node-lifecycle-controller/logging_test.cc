#include "cmd/node-lifecycle-controller/logging.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string>

#include "base/log.h"

namespace nlc::cmd {
namespace {

std::string Logged(const LogOptions& options) {
  testing::internal::CaptureStderr();
  {
    const Logging logging(options);
    log::Debug("Detail");
    log::Warning("Trouble", {{"node", "a\"\n{}%v\xff"}});
  }
  return testing::internal::GetCapturedStderr();
}

TEST(LoggingTest, WritesALineOfTextBeforeItEnds) {
  EXPECT_THAT(Logged({}).substr(sizeof "2000-01-01T00:00:00.000"),
              testing::Eq(R"( warning Trouble node="a\"\n{}%v\xff")"
                          "\n"));
  EXPECT_THAT(Logged({.verbosity = 4}), testing::HasSubstr("debug   Detail\n"));
}

TEST(LoggingTest, WritesValidJsonWhateverAFieldHolds) {
  const nlohmann::json line = nlohmann::json::parse(Logged({.json = true, .verbosity = 3}));
  EXPECT_TRUE(ParseTime(line.value("ts", "")));
  EXPECT_EQ(line.value("level", ""), "warning");
  EXPECT_EQ(line.value("msg", ""), "Trouble");
  EXPECT_EQ(line.value("node", ""), "a\"\n{}%v\uFFFD");
}

[[noreturn]] void FloodABlockedStderr() {
  std::array<int, 2> unread{};
  if (pipe(unread.data()) != 0 || dup2(unread[1], STDERR_FILENO) < 0) std::abort();
  {
    const Logging logging({});
    for (int i = 0; i < 10'000; ++i) log::Info("Flood", {{"line", i}});
  }
  std::exit(log::DroppedLines() > 0 ? 0 : 1);  // NOLINT(concurrency-mt-unsafe): as main would
}

TEST(LoggingDeathTest, ABlockedStderrStopsNeitherTheProgramNorItsExit) {
  EXPECT_EXIT(FloodABlockedStderr(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace nlc::cmd
