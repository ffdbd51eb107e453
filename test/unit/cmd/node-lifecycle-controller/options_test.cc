#include "cmd/node-lifecycle-controller/options.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "base/status.h"
#include "base/version.h"

namespace nlc::cmd {
namespace {

using Words = std::vector<std::string>;

absl::StatusOr<std::variant<Options, std::string>> ParseLine(const std::string& line) {
  const Words words = absl::StrSplit("program " + line, ' ', absl::SkipEmpty());
  std::vector<const char*> argv;
  argv.reserve(words.size());
  for (const std::string& word : words) argv.push_back(word.c_str());
  return ParseOptions(static_cast<int>(argv.size()), argv.data());
}

Options OptionsOf(const std::string& line) { return std::get<Options>(ParseLine(line).value()); }
std::string TextOf(const std::string& line) {
  return std::get<std::string>(ParseLine(line).value());
}

TEST(OptionsTest, StoresUpstreamsFlags) {
  const Options options = OptionsOf(
      "--kubeconfig=k --master=m --node-monitor-grace-period=1s --node-startup-grace-period=1m30s "
      "--node-monitor-period=1h --node-eviction-rate=2 --secondary-node-eviction-rate=0 "
      "--large-cluster-size-threshold=7 --unhealthy-zone-threshold=0.3 --kube-api-qps=20 "
      "--kube-api-burst=30 --leader-elect-lease-duration=3s --leader-elect-renew-deadline=2s "
      "--leader-elect-retry-period=.5s --leader-elect-resource-lock=leases "
      "--leader-elect-resource-name=n --leader-elect-resource-namespace=ns --logging-format=json");
  EXPECT_EQ(options.connection.kubeconfig + options.connection.master, "km");
  EXPECT_EQ(options.controller.grace_period, 1s);
  EXPECT_EQ(options.controller.startup_grace_period, 90s);
  EXPECT_EQ(options.controller.eviction_rate, 2);
  EXPECT_EQ(options.controller.secondary_eviction_rate, 0);
  EXPECT_EQ(options.controller.large_zone_size, 7);
  EXPECT_EQ(options.controller.unhealthy_zone_threshold, 0.3F);
  EXPECT_EQ(options.client.burst, 30);
  EXPECT_EQ(options.election.lease_duration, 3s);
  EXPECT_EQ(options.election.renew_deadline, 2s);
  EXPECT_EQ(options.election.retry_period, 500ms);
  EXPECT_EQ(options.election.name_space + "/" + options.election.name, "ns/n");
  EXPECT_TRUE(options.log.json);
}

TEST(OptionsTest, StoresOurFlags) {
  const Options options = OptionsOf(
      "--context=c --metrics-bind-address=[::1]:1 --per-node-metrics=false --grpc-bind-address=g "
      "--grpc-tls-cert-file=1 --grpc-tls-key-file=2 --grpc-client-ca-file=3 --grpc-allow-insecure "
      "--enable-heartbeat --policy-file=p --hold=false --hold-threshold=1 --hold-time-limit=1h "
      "--repair-pod-readiness=false --probe-nodes --probe-loopback --node-name=cp-1");
  EXPECT_EQ(options.connection.context + options.policy_file + options.api.bind_address, "cpg");
  EXPECT_EQ(options.metrics.bind_address, "[::1]:1");
  EXPECT_EQ(options.api.tls_cert_file + options.api.tls_key_file + options.api.client_ca_file,
            "123");
  EXPECT_TRUE(options.api.insecure && options.api.enable_heartbeat);
  EXPECT_FALSE(options.metrics.per_node || options.controller.hold);
  EXPECT_EQ(options.controller.hold_threshold, 1);
  EXPECT_EQ(options.controller.hold_time_limit, 1h);
  EXPECT_FALSE(options.controller.repair_pod_readiness);
  EXPECT_TRUE(OptionsOf("").controller.repair_pod_readiness);
  EXPECT_TRUE(options.controller.probe_nodes && options.probe_loopback);
  EXPECT_EQ(*options.controller.site, "cp-1");
}

TEST(OptionsTest, ACompanionTakesTheBuiltInGracePeriodUnlessGivenItsOwn) {
  const auto grace = [](const std::string& line) {
    return OptionsOf(line).controller.grace_period;
  };
  EXPECT_FALSE(OptionsOf("").controller.companion());
  EXPECT_TRUE(OptionsOf("--companion").controller.companion());
  EXPECT_EQ(grace("--companion"), 40s);
  EXPECT_EQ(grace("--companion --built-in-grace-period=1m"), 1min);
  EXPECT_EQ(grace("--node-monitor-grace-period=50s --companion"), 50s);
  EXPECT_EQ(grace("--built-in-grace-period=1m"), 50s);
}

TEST(OptionsTest, ReadsUpstreamsSyntax) {
  for (const char* line : {"--v=2", "--v 2", "-v=2", "-v 2", "-v2", "-v=9 --v=2"}) {
    EXPECT_EQ(OptionsOf(line).log.verbosity, 2) << line;
  }
  for (const char* line : {"--dry-run", "--dry_run=True", "--dry-run=false --dry-run=1"}) {
    EXPECT_TRUE(OptionsOf(line).controller.dry_run) << line;
  }
  EXPECT_FALSE(OptionsOf("--leader-elect --leader-elect=false").election.enabled);
  EXPECT_EQ(OptionsOf("--metrics-bind-address= --dry-run").metrics.bind_address, "");
  for (const std::string value : {"--a_b=c", "[a,b]", "{}", "--", "%%", "++"}) {
    EXPECT_EQ(OptionsOf("--policy_file " + value).policy_file, value);
    EXPECT_EQ(OptionsOf("--policy_file=" + value).policy_file, value);
  }
}

TEST(OptionsTest, ReadsTheBudgetAsClientGoDoes) {
  const kube::Client::Options zero = OptionsOf("--kube-api-qps=0 --kube-api-burst=0").client;
  EXPECT_EQ(zero.qps, 5);
  EXPECT_EQ(zero.burst, 10);
  EXPECT_GE(OptionsOf("--kube-api-qps -1").client.qps, 1e9);
}

TEST(OptionsTest, NamesTheFlagInOneLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--controllers=*", R"(unknown flag "--controllers")"},
      {"--a\nb", R"(unknown flag "--a\nb")"},
      {"-kubeconfig=k", R"(unknown flag "-kubeconfig")"},
      {"-", "unknown flag"},
      {"--", "unknown flag"},
      {"--dry-run false", R"(unexpected argument "false")"},
      {"--dry-run=", R"(--dry-run: "" is neither true nor false)"},
      {"--node-name=a\nb", "--node-name: "},
      {"--kubeconfig", "--kubeconfig needs a value"},
      {"--node-monitor-grace-period=40", R"(--node-monitor-grace-period: "40" is not a duration)"},
      {"--node-monitor-grace-period=inf", "--node-monitor-grace-period: "},
      {"--node-monitor-grace-period=999ms", "--node-monitor-grace-period must be at least 1s"},
      {"--node-startup-grace-period=-1m", "--node-startup-grace-period must be"},
      {"--node-eviction-rate=NaN", R"(--node-eviction-rate: "NaN" is not a finite number)"},
      {"--node-eviction-rate=-1", "--node-eviction-rate must be"},
      {"--secondary-node-eviction-rate=-1", "--secondary-node-eviction-rate must be"},
      {"--large-cluster-size-threshold=1.5", "--large-cluster-size-threshold: "},
      {"--unhealthy-zone-threshold=55", "--unhealthy-zone-threshold must be from 0 to 1"},
      {"--built-in-grace-period=40", R"(--built-in-grace-period: "40" is not a duration)"},
      {"--built-in-grace-period=0s", "--built-in-grace-period must be at least 1s"},
      {"--hold-threshold=0", "--hold-threshold must be"},
      {"--hold-time-limit=0", "--hold-time-limit must be"},
      {"--kube-api-burst=-1", "--kube-api-burst must be"},
      {"--logging-format=xml", "--logging-format must be text or json"},
      {"--leader-elect-resource-lock=endpoints", "--leader-elect-resource-lock must be leases"},
      {"--leader-elect-resource-name=../x", R"(--leader-elect-resource-name: "../x" is not)"},
      {"--leader-elect-resource-namespace=a.b", "--leader-elect-resource-namespace: "},
      {"--leader-elect-retry-period=0", "--leader-elect-retry-period must be above 0"},
      {"--leader-elect-renew-deadline=15s",
       "--leader-elect-lease-duration (15s) must be longer than --leader-elect-renew-deadline"},
      {"--leader-elect-renew-deadline=2.4s",
       "--leader-elect-renew-deadline (2.4s) must be longer than 1.2 times --leader-elect-retry"},
      {"--dry-run --enable-heartbeat", "--enable-heartbeat writes Leases, which --dry-run forbids"},
  };
  for (const auto& [line, error] : cases) {
    const std::string message(Message(ParseLine(line).status()));
    EXPECT_THAT(message, testing::StartsWith(error));
    EXPECT_EQ(message.find('\n'), std::string::npos) << message;
  }
  EXPECT_TRUE(ParseLine("--leader-elect=false --leader-elect-renew-deadline=1h").ok());
}

TEST(OptionsTest, GivesItsVersion) {
  EXPECT_EQ(TextOf("--version"),
            fmt::format("node-lifecycle-controller {} ({})\n", Version(), Commit()));
}

std::string Between(const std::string& text, const std::string& open, const std::string& close) {
  const size_t start = text.find(open);
  if (start == std::string::npos) return "";
  const size_t from = start + open.size();
  return text.substr(from, text.find(close, from) - from);
}

TEST(OptionsTest, TheManualHasEachFlagWithItsDefault) {
  std::map<std::string, std::string> in_help;
  const Words entries = absl::StrSplit(TextOf("-h"), "\n  -");
  for (size_t i = 1; i < entries.size(); ++i) {
    // Newer versions of CLI11 wrap the descriptions.
    std::string entry = "-" + entries[i];
    absl::RemoveExtraAsciiWhitespace(&entry);
    in_help[Between(entry, "--", " ")] = Between(entry, "(default ", ")");
  }
  std::map<std::string, std::string> in_manual;
  const Words lines = absl::StrSplit(ReadFile("docs/reference/flags.md", 1 << 20).value(), '\n');
  for (const std::string& line : lines) {
    if (!line.starts_with("| `--")) continue;
    const Words cells = absl::StrSplit(line, '|');
    in_manual[Between(cells[1], "`--", "`")] = Between(cells[2], "`", "`");
  }
  EXPECT_EQ(in_help["node-monitor-grace-period"], "50s");
  EXPECT_EQ(in_manual, in_help);
}

}  // namespace
}  // namespace nlc::cmd
