#include "cmd/nlctl/invocation.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <set>
#include <span>

#include "base/address.h"
#include "base/status.h"
#include "base/version.h"
#include "cmd/nlctl/completion.h"

namespace nlc::nlctl {
namespace {

void DeclareCluster(CLI::App& app, Invocation& invocation) {
  for (const char* flag :
       {"--kubeconfig", "--context", "--cluster", "--user", "--token", "--as", "--as-group"}) {
    const auto pass_on = [&invocation, flag](const std::string& value) {
      invocation.kubectl_flags.push_back(fmt::format("{}={}", flag, value));
    };
    app.add_option_function<std::string>(flag, pass_on, "As for kubectl")->trigger_on_parse();
  }
  app.add_option("-n,--namespace", invocation.name_space,
                 "The controller's namespace, if it has to be said");
  app.add_option("--release", invocation.release, "Its Helm release, if there are several");
}

void DeclareConnection(CLI::App& app, Connection& connection, std::string& timeout) {
  app.add_option("--ca-file", connection.ca_file, "Use TLS, and trust these authorities")
      ->envname("NLCTL_CA_FILE");
  app.add_option("--cert-file", connection.cert_file, "Use TLS, with this client certificate")
      ->envname("NLCTL_CERT_FILE");
  app.add_option("--key-file", connection.key_file, "Its key, if that is in another file")
      ->envname("NLCTL_KEY_FILE");
  app.add_option("--tls-server-name", connection.tls_server_name,
                 "The name in the server's certificate, if it is not the host")
      ->envname("NLCTL_TLS_SERVER_NAME");
  app.add_option("--request-timeout", timeout, "How long to wait for an answer")
      ->capture_default_str();
}

// Declares the commands, so that parsing fills in an Invocation.
class Grammar {
 public:
  Grammar(CLI::App& app, Invocation& invocation) : app_(app), invocation_(invocation) {}

  void DeclareAll() {
    DeclareWorkloadQuestions();
    DeclareNodeQuestions();
    if (invocation_.program == Program::kPlugin) {
      DeclareControls();
    } else {
      DeclareNlctlOnly();
    }

    CLI::App* policy = app_.add_subcommand("policy", "Work with policy files");
    policy->require_subcommand(1);
    CLI::App* check = Add("check", Command::kCheckPolicy, "Check a policy, with no server", policy);
    check->add_option("FILE", invocation_.argument, "A policy file, or the chart's values")
        ->required();
    check->add_flag("--companion", invocation_.companion,
                    "Refuse what cannot work beside the built-in controller");
  }

 private:
  CLI::App* Add(const char* name, Command command, const char* help, CLI::App* parent = nullptr) {
    CLI::App* subcommand = (parent != nullptr ? parent : &app_)->add_subcommand(name, help);
    subcommand->callback([this, command] { invocation_.command = command; });
    return subcommand;
  }

  CLI::App* WithNode(CLI::App* subcommand, bool required = true) {
    subcommand->add_option("NODE", invocation_.argument, "The name of a node")
        ->required(required)
        ->check(NotEmpty());
    return subcommand;
  }

  CLI::App* WithFilter(CLI::App* subcommand) {
    subcommand->add_option("-l,--selector", invocation_.selector,
                           "A label selector, as for kubectl");
    subcommand->add_option("--zone", invocation_.zone,
                           "Only the nodes of this ZONE or REGION/ZONE");
    return subcommand;
  }

  CLI::App* WithReason(CLI::App* subcommand) {
    subcommand->add_option("--reason", invocation_.reason, "Why, for whoever looks next")
        ->required()
        ->check(NotEmpty());
    return subcommand;
  }

  void AddPeriod(CLI::App* subcommand, const char* name, const char* help) {
    const auto check = [](const std::string& text) -> std::string {
      const absl::StatusOr<Duration> period = ParseDuration(text);
      if (!period.ok()) return std::string(Message(period.status()));
      return *period > 0s ? "" : "it must be above 0";
    };
    const auto set = [this](const std::string& text) { invocation_.period = *ParseDuration(text); };
    subcommand->add_option_function<std::string>(name, set, help)
        ->type_name("DURATION")
        ->check(check);
  }

  // An empty shell variable must not turn the pause of a node into that of the cluster.
  static CLI::Validator NotEmpty() {
    return {[](const std::string& text) { return text.empty() ? "it is empty" : ""; }, ""};
  }

  void DeclareWorkloadQuestions() {
    Add("status", Command::kStatus, "Say who acts, what is hurt, and what needs attention");

    CLI::App* workloads = Add("workloads", Command::kWorkloads,
                              "List workloads with a pod on a failing node, worst first");
    workloads->add_option(
        invocation_.program == Program::kNlctl ? "-n,--namespace,NAMESPACE" : "NAMESPACE",
        invocation_.argument, "Only those of this namespace");
    workloads->add_flag("-w,--watch", invocation_.follow, "Go on to print changes");

    CLI::App* forecast =
        WithFilter(Add("forecast", Command::kForecast, "Say what would follow if nodes died now"));
    forecast->add_option("NODE", invocation_.nodes, "The names of nodes");
    forecast->add_option("--policy", invocation_.policy_file,
                         "Try this policy file, or the policy in these values");

    AddPeriod(WithNode(Add("timeline", Command::kTimeline, "Say what has happened, by incident"),
                       /*required=*/false),
              "--since", "Only what is this recent, such as 2h");
    AddPeriod(Add("report", Command::kReport,
                  "Say what incidents cost, and in a dry run what would have been different"),
              "--since", "Only incidents that are this recent, such as 168h");
  }

  void DeclareNodeQuestions() {
    CLI::App* nodes =
        WithFilter(Add("nodes", Command::kNodes, "List nodes and what is next for each"));
    nodes->add_flag("-w,--watch", invocation_.follow, "Go on to print changes");
    nodes->add_option("--state", invocation_.states, fmt::format("Any of {}", kStatusWords))
        ->delimiter(',')
        ->allow_extra_args(false);
    WithNode(Add("explain", Command::kExplain,
                 "Say why a node is in its state, what is next, and what holds that back"));
    WithNode(Add("pods", Command::kPods, "List a node's pods, and when each is evicted"))
        ->add_flag("-w,--watch", invocation_.follow, "List them again when any changes");
    Add("zones", Command::kZones, "List zones and the pace of their taints");
  }

  void DeclareControls() {
    CLI::App* pause = WithReason(WithNode(
        Add("pause", Command::kPause, "Leave the pods of a node, or of the whole cluster, alone"),
        /*required=*/false));
    AddPeriod(pause, "--for", "End the pause after this long, such as 2h");
    pause->add_flag("--evictions", invocation_.evictions_only,
                    "Pause only evictions and fences; dead pods still leave their Services");
    WithNode(Add("resume", Command::kResume, "End the pauses of a node, or those of the cluster"),
             /*required=*/false);
    WithReason(Add("release-hold", Command::kReleaseHold, "Say that a mass failure is real"));
    AddPeriod(WithReason(WithNode(
                  Add("evacuate", Command::kEvacuate, "Evict the pods of a failed node now"))),
              "--wait", "How long to wait for the evictions; by default 1m");
    WithReason(WithNode(Add("fence", Command::kFence,
                            "Say that a node's machine is off, so that all of its pods can move")));
    AddPeriod(
        Add("check", Command::kCheckLeader, "Prove that a leader is alive, and can write Nodes"),
        "--wait", "How long to wait for it; by default 1m");
  }

  void DeclareNlctlOnly() {
    WithNode(Add("heartbeat", Command::kHeartbeat, "Renew a node's Lease, as that node"))
        ->add_flag("--repeat", invocation_.follow,
                   "Keep doing so, at the pace that the server asks");
    Add("dial-stdio", Command::kDialStdio, "Join standard input and output to a replica's socket")
        ->group("");
    app_.add_subcommand("completion", "Print a script that completes commands in a shell")
        ->add_option_function<std::string>(
            "SHELL",
            [this](const std::string& shell) { invocation_.argument = CompletionScript(shell); })
        ->required()
        ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  }

  CLI::App& app_;
  Invocation& invocation_;
};

// What the last of `words` may become, in the form that kubectl expects of a plugin: a candidate on
// each line, and then ":4", or ":0" if files are candidates too.
std::string Completions(const CLI::App& root, std::span<const std::string> words) {
  const std::string begun = words.empty() ? "" : words.back();
  const auto all = [](const CLI::App* command) { return !command->get_group().empty(); };
  const CLI::App* command = &root;
  for (const std::string& word : words.first(std::max<size_t>(words.size(), 1) - 1)) {
    for (const CLI::App* child : command->get_subcommands(all)) {
      if (child->get_name() == word) command = child;
    }
  }
  std::set<std::string> candidates;
  for (const CLI::App* child : command->get_subcommands(all)) candidates.insert(child->get_name());
  for (const CLI::App* owner : {command, &root}) {
    for (const CLI::Option* option : owner->get_options()) {
      if (begun.starts_with('-') && !option->get_lnames().empty())
        candidates.insert("--" + option->get_lnames().front());
    }
  }
  std::string lines;
  for (const std::string& candidate : candidates) {
    if (candidate.starts_with(begun)) lines += candidate + "\n";
  }
  return lines + (lines.empty() ? ":0\n" : ":4\n");
}

absl::Status CheckConnection(const Connection& connection) {
  if (connection.timeout <= 0s) return InvalidArgument("--request-timeout must be above 0");
  if (connection.cert_file.empty() && !connection.key_file.empty()) {
    return InvalidArgument("--key-file needs --cert-file");
  }
  const std::string& server = connection.server;
  // gRPC also takes dns:HOST:PORT.
  const absl::StatusOr<HostAndPort> parts = SplitAddress(
      server.substr(server.starts_with("dns:") && std::ranges::count(server, ':') > 1 ? 4 : 0));
  const bool has_host = parts.ok() && !parts->host.empty() && server.find('/') == std::string::npos;
  if (!has_host && !server.starts_with("unix:")) {
    return InvalidArgument("--server: {} is not HOST:PORT or unix:PATH", Quoted(server));
  }
  return absl::OkStatus();
}

}  // namespace

std::string_view NameOf(Program program) {
  return program == Program::kNlctl ? "nlctl" : "kubectl node-lifecycle";
}

absl::StatusOr<Invocation> ParseInvocation(Program program, std::vector<std::string> arguments) {
  Invocation invocation{.program = program};
  std::string timeout = FormatDuration(invocation.connection.timeout);
  CLI::App app("Asks node-lifecycle-controller what is hurt, why, and what happens next.",
               std::string(NameOf(program)));
  app.fallthrough();
  app.require_subcommand(0, 1);
  app.option_defaults()->take_last();
  app.set_version_flag("--version",
                       fmt::format("{} {} ({})", NameOf(program), Version(), Commit()));
  app.add_option("-o,--output", invocation.output, "More columns, JSON, or for a report a page")
      ->check(CLI::IsMember({"wide", "json", "html"}));
  if (program == Program::kPlugin) {
    DeclareCluster(app, invocation);
  } else {
    app.add_option("-s,--server", invocation.connection.server,
                   "A replica, as HOST:PORT or unix:PATH")
        ->envname("NLCTL_SERVER")
        ->capture_default_str();
  }
  DeclareConnection(app, invocation.connection, timeout);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  Grammar grammar(app, invocation);
  grammar.DeclareAll();
  app.footer(fmt::format(
      "Exit codes: 0 done, 1 refused or nobody acts, 2 bad usage, 3 no answer for now{}.",
      program == Program::kNlctl ? ", 4 the heartbeat is stored\nbut the node must post its status"
                                 : ""));
  if (!arguments.empty() && arguments.front() == "__complete")
    return Invocation{.argument = Completions(app, std::span(arguments).subspan(1))};
  try {
    std::reverse(arguments.begin(), arguments.end());  // as CLI11 wants them
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    return Invocation{.argument = fmt::format("{}\n", version.what())};
  } catch (const CLI::CallForHelp&) {
    return Invocation{.argument = app.help()};
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what());
  }
  if (app.get_subcommands().empty()) return Invocation{.argument = app.help()};
  if (invocation.command == Command::kPrint) return invocation;
  if (invocation.output == "html" && invocation.command != Command::kReport)
    return InvalidArgument("--output: only a report can be html");
  if (invocation.command == Command::kForecast && invocation.nodes.empty() &&
      invocation.zone.empty() && invocation.selector.empty())
    return InvalidArgument("forecast needs a NODE, --zone or --selector");
  NLC_ASSIGN_OR_RETURN(invocation.connection.timeout,
                       WithContext(ParseDuration(timeout), "--request-timeout"));
  NLC_RETURN_IF_ERROR(CheckConnection(invocation.connection));
  return invocation;
}

}  // namespace nlc::nlctl
