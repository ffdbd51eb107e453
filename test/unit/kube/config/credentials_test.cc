#include "kube/config/credentials.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <csignal>
#include <filesystem>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "base/event_loop.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "test/harness/certificates.h"
#include "test/harness/files.h"
#include "test/unit/base/manual_scheduler.h"

namespace nlc::kube {
namespace {

using ::testing::HasSubstr;

class CredentialsTest : public testing::Test {
 protected:
  void Use(CredentialConfig config) {
    credentials_ = std::make_unique<Credentials>(time_, std::move(config), [this] { ++runs_; });
  }
  // The script may call `give TOKEN [EXPIRY]`.
  void UsePlugin(const std::string& script, Duration time_limit = 24h) {
    const std::string give =
        R"(give() { printf '{"apiVersion": "v1", "kind": "ExecCredential", "status": )"
        R"({"token": "%s", "expirationTimestamp": "%s"}}' "$1" "$2"; }; )";
    Use({.exec = ExecConfig{.api_version = "v1",
                            .command = "sh",
                            .args = {"-c", give + script},
                            .env = {"HOME=" + dir_.path()},
                            .time_limit = time_limit}});
  }

  // The header's value, or else the error, after any run of the plugin.
  std::string Authorization() {
    auto credential = credentials_->Get();
    for (; credential.ok() && *credential == nullptr; credential = credentials_->Get()) {
      std::this_thread::sleep_for(1ms);
      time_.Advance(10ms);
    }
    return credential.ok() ? (*credential)->authorization : credential.status().ToString();
  }

  harness::TempDir dir_;
  ManualScheduler time_;
  int runs_ = 0;
  std::unique_ptr<Credentials> credentials_;
};

TEST_F(CredentialsTest, RereadsATokenFileAfterFiftySecondsOrARejection) {
  Use({.initial = {"Bearer one"}, .token_file = dir_.Write("token", "two\n")});
  time_.Advance(49s);
  EXPECT_EQ(Authorization(), "Bearer one");
  time_.Advance(1s);
  EXPECT_EQ(Authorization(), "Bearer two");

  dir_.Write("token", "three");
  credentials_->Reject({"Bearer one"});  // a late answer to an old request
  EXPECT_EQ(Authorization(), "Bearer two");
  credentials_->Reject({"Bearer two"});
  EXPECT_EQ(Authorization(), "Bearer three");
}

TEST_F(CredentialsTest, KeepsATokenWhoseFileGoesBad) {
  Use({.initial = {"Bearer one"}, .token_file = dir_.Path("token")});
  time_.Advance(1min);
  EXPECT_EQ(Authorization(), "Bearer one");
  for (const char* content : {"", " \n", "two\r\nImpersonate-User: admin"}) {
    dir_.Write("token", content);
    time_.Advance(1min);
    EXPECT_EQ(Authorization(), "Bearer one");
  }
}

TEST_F(CredentialsTest, TakesARotatedCertificateOnlyWithItsKey) {
  harness::CertificateAuthority authority;
  const harness::KeyPair stale = authority.IssueClient("stale");
  const harness::KeyPair renewed = authority.IssueClient("renewed");
  Use({.initial = {.certificate = {"old chain", "old key"}},
       .certificate_file = renewed.certificate_file,
       .key_file = stale.key_file});
  time_.Advance(1min);
  EXPECT_EQ(credentials_->Get().value()->certificate.chain, "old chain");
  std::filesystem::rename(renewed.key_file, stale.key_file);
  time_.Advance(1min);
  EXPECT_EQ(credentials_->Get().value()->certificate.chain,
            harness::ReadFile(renewed.certificate_file));
}

TEST_F(CredentialsTest, KeepsAPluginsAnswerUntilItExpiresOrIsRejected) {
  dir_.Write("token", "one");
  UsePlugin("give \"$(cat ~/token)\" 1970-01-02T00:00:00Z");
  EXPECT_EQ(Authorization(), "Bearer one");
  dir_.Write("token", "two");
  time_.Advance(1h);
  EXPECT_EQ(Authorization(), "Bearer one");
  credentials_->Reject({"Bearer one"});
  EXPECT_EQ(Authorization(), "Bearer two");
  dir_.Write("token", "three");
  time_.Advance(23h);
  EXPECT_EQ(Authorization(), "Bearer three");
  EXPECT_EQ(Authorization(), "Bearer three");  // expired on arrival, but it is the best there is
  EXPECT_EQ(runs_, 3);
}

TEST_F(CredentialsTest, GosZeroTimeIsNoExpiry) {
  UsePlugin("give one 0001-01-01T00:00:00Z");
  EXPECT_EQ(Authorization(), "Bearer one");
  time_.Advance(1h);
  EXPECT_EQ(Authorization(), "Bearer one");
  EXPECT_EQ(runs_, 1);
}

TEST_F(CredentialsTest, BacksOffAPluginThatFails) {
  UsePlugin("test -f ~/mended && give good");
  for (const Duration pause : {1s, 2s, 4s, 8s, 10s, 10s}) {
    runs_ = 0;
    EXPECT_THAT(Authorization(), HasSubstr("exited with code 1"));
    time_.Advance(pause - 1ms);
    EXPECT_THAT(Authorization(), HasSubstr("exited with code 1"));
    EXPECT_EQ(runs_, 1);
    time_.Advance(1ms);
  }
  dir_.Write("mended", "");
  EXPECT_EQ(Authorization(), "Bearer good");
}

TEST_F(CredentialsTest, SaysWhatIsWrongWithAPluginButNoSecret) {
  for (const auto& [script, expected] : std::vector<std::pair<std::string, std::string>>{
           {"give SECRET; exit 3", "exited with code 3"},
           {R"(echo '["SECRET"]')", "printed no ExecCredential"},
           {"echo '{\"SECRET\": ['", "not JSON"},
           {"give ''", "neither a token nor a certificate"},
           {"give SECRET SECRET", "expirationTimestamp"},
           {R"(give 'SECRET\r\nX: y')", "line break"},
           {"yes SECRET", "printed more than 1048576 bytes"}}) {
    UsePlugin(script);
    const std::string error = Authorization();
    EXPECT_TRUE(error.starts_with("UNAUTHENTICATED: credential plugin \"sh\": ")) << error;
    EXPECT_THAT(error, HasSubstr(expected));
    EXPECT_EQ(error.find("SECRET"), std::string::npos) << error;
  }
  UsePlugin("sleep 600", /*time_limit=*/1s);
  EXPECT_THAT(Authorization(), HasSubstr("did not finish in 1s"));
  Use({.exec = ExecConfig{.command = dir_.Path("absent"), .install_hint = "Install\nit"}});
  EXPECT_THAT(Authorization(), HasSubstr(R"(No such file or directory; "Install\nit")"));
}

TEST_F(CredentialsTest, APluginInheritsNeitherDescriptorsNorBlockedSignals) {
  const UniqueFd inheritable(eventfd(0, 0));
  UsePlugin(fmt::format("test -e /proc/$$/fd/{} || give closed", inheritable.get()));
  EXPECT_EQ(Authorization(), "Bearer closed");

  const std::jthread with_blocked_signal([this] {
    EventLoop().OnSignals({SIGTERM}, [](int) {});
    UsePlugin("kill -TERM $$; give survived");
    EXPECT_THAT(Authorization(), HasSubstr("ended by signal 15"));
  });
}

}  // namespace
}  // namespace nlc::kube
