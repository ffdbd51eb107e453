#include "test/harness/controller.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "test/harness/error.h"
#include "test/harness/wait.h"

namespace nlc::harness {
namespace {

std::string_view FlagName(std::string_view flag) { return flag.substr(0, flag.find('=')); }

std::vector<std::string> CommandLine(const std::string& program, Flags flags) {
  flags.insert(flags.begin(), program);
  return flags;
}

bool HasLabels(const std::string& sample, const MetricLabels& labels) {
  return std::all_of(labels.begin(), labels.end(), [&](const auto& label) {
    const std::string pair = fmt::format("{}=\"{}\"", label.first, label.second);
    return sample.find('{' + pair) != std::string::npos ||
           sample.find(',' + pair) != std::string::npos;
  });
}

}  // namespace

Flags WithDefaults(Flags flags, const Flags& defaults) {
  for (const std::string& fallback : defaults) {
    const auto same = [&](const std::string& flag) { return FlagName(flag) == FlagName(fallback); };
    if (std::none_of(flags.begin(), flags.end(), same)) flags.push_back(fallback);
  }
  return flags;
}

std::optional<double> Metrics::Find(std::string_view name, const MetricLabels& labels) const {
  std::optional<double> sum;
  std::istringstream lines(text_);
  for (std::string line; std::getline(lines, line);) {
    if (line.substr(0, line.find_first_of("{ ")) == name && HasLabels(line, labels)) {
      sum = sum.value_or(0) + std::stod(line.substr(line.rfind(' ')));
    }
  }
  return sum;
}

double Metrics::Value(std::string_view name, const MetricLabels& labels) const {
  const std::optional<double> value = Find(name, labels);
  if (!value) Fail("the scrape has no such series of {}", name);
  return *value;
}

Controller::Controller(const ControllerOptions& options, std::string metrics_address,
                       std::string grpc_address)
    : Process({.arguments = CommandLine(
                   options.program,
                   WithDefaults(options.flags, {"--metrics-bind-address=" + metrics_address,
                                                "--grpc-bind-address=" + grpc_address})),
               .environment = options.environment}),
      metrics_address_(std::move(metrics_address)),
      grpc_address_(std::move(grpc_address)),
      client_({.url = "http://" + metrics_address_}) {}

Metrics Controller::Scrape() const {
  Response response = Get("/metrics");
  if (!response.ok()) Fail("cannot scrape: {} {}", response.code, response.error);
  return Metrics(std::move(response.body));
}

bool Controller::Leads() const { return Scrape().Value("node_lifecycle_leading") == 1; }

void Controller::AwaitReady() {
  WaitFor("the controller to be ready", [this] {
    RequireRunning();
    return Get("/readyz").ok();
  });
}

void Controller::AwaitLeading() {
  AwaitReady();
  AwaitMetric("node_lifecycle_leading", 1);
}

void Controller::AwaitLog(std::string_view text) {
  WaitFor(fmt::format("the controller to log \"{}\"", text), [&] {
    if (Log().find(text) != std::string::npos) return true;
    RequireRunning();
    return false;
  });
}

void Controller::AwaitMetric(std::string_view name, double value, const MetricLabels& labels) {
  WaitFor(fmt::format("{}{} to be {}", name, labels, value), [&] {
    RequireRunning();
    return Scrape().Find(name, labels) == value;
  });
}

void Controller::AwaitPositive(std::string_view name, const MetricLabels& labels) {
  WaitFor(fmt::format("{}{} to be positive", name, labels), [&] {
    RequireRunning();
    return Scrape().Find(name, labels) > 0;
  });
}

CommandResult Controller::Nlctl(const std::vector<std::string>& arguments) const {
  return RunCommand(
      {.arguments = CommandLine(BuiltProgram("nlctl"),
                                WithDefaults(arguments, {"--server=" + grpc_address_}))});
}

std::unique_ptr<Process> StartControllerManager(const std::string& kubeconfig, const Flags& flags) {
  const Flags defaults = {"--kubeconfig=" + kubeconfig, "--secure-port=0", "--leader-elect=false",
                          "--controllers=node-lifecycle-controller,taint-eviction-controller"};
  return std::make_unique<Process>(
      Command{.arguments = CommandLine(FindProgram("kube-controller-manager"),
                                       WithDefaults(flags, defaults))});
}

}  // namespace nlc::harness
