#include "policy/reloader.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <utility>

namespace nlc::policy {
namespace {

class ReloaderTest : public testing::Test, public Scheduler {
 protected:
  ReloaderTest() : Scheduler(1) { std::filesystem::create_directory(dir_); }
  ~ReloaderTest() override { std::filesystem::remove_all(dir_); }

  Instant Now() const override { return now_; }
  WallTime WallNow() const override { return {}; }

  std::filesystem::path Path(const std::string& name) const { return dir_ / name; }

  // Writes in place, as many editors do.
  void SavePools(int count, const std::string& name = "policy") const {
    std::ofstream file(Path(name));
    if (count > 0) file << "pools:\n";
    for (int i = 0; i < count; ++i) file << "- {name: p" << i << ", selector: a}\n";
  }

  void Start() {
    reloader_.emplace(*this, Path("policy"), [this](absl::StatusOr<model::Policy> policy) {
      reports_ += policy.ok() ? std::to_string(policy->pools.size()) : "!";
    });
  }

  // What is reported until then: each policy's count of pools, or "!" for an error.
  std::string ReportsWithin(Duration period) {
    for (const Instant end = now_ + period; now_ < end;) {
      now_ += 1s;
      FireDueTimers();
    }
    return std::exchange(reports_, "");
  }

 private:
  std::filesystem::path dir_ = testing::TempDir() + "policy-test-" + std::to_string(getpid());
  Instant now_;
  std::string reports_;
  std::optional<Reloader> reloader_;
};

TEST_F(ReloaderTest, ReportsAtOnceAndThenOnlyChanges) {
  SavePools(1);
  Start();
  EXPECT_EQ(ReportsWithin(0s), "1");
  SavePools(1);
  EXPECT_EQ(ReportsWithin(1min), "");
  std::ofstream(Path("policy")) << "pools: 7";
  EXPECT_EQ(ReportsWithin(1min), "!");
  SavePools(1);
  EXPECT_EQ(ReportsWithin(2s), "1");
}

TEST_F(ReloaderTest, FollowsALinkThatAppearsMovesAndBreaks) {
  Start();
  EXPECT_EQ(ReportsWithin(1min), "!");
  for (const int pools : {1, 2}) {
    SavePools(pools, std::to_string(pools));
    std::filesystem::create_symlink(std::to_string(pools), Path("next"));
    std::filesystem::rename(Path("next"), Path("policy"));
    EXPECT_EQ(ReportsWithin(2s), std::to_string(pools));
  }
  std::filesystem::remove(Path("2"));
  EXPECT_EQ(ReportsWithin(1min), "!");
}

TEST_F(ReloaderTest, WaitsForASaveToFinish) {
  SavePools(3);
  Start();
  EXPECT_EQ(ReportsWithin(0s), "3");
  SavePools(0);
  EXPECT_EQ(ReportsWithin(9s), "");
  SavePools(1);
  EXPECT_EQ(ReportsWithin(1s), "");
  SavePools(4);
  EXPECT_EQ(ReportsWithin(2s), "4");
  SavePools(0);
  EXPECT_EQ(ReportsWithin(11s), "0");
}

TEST_F(ReloaderTest, RefusesAPipe) {
  ASSERT_EQ(mkfifo(Path("policy").c_str(), S_IRWXU), 0);
  Start();
  EXPECT_EQ(ReportsWithin(1min), "!");
}

}  // namespace
}  // namespace nlc::policy
