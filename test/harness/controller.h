// The programs under test: our controller, and kube-controller-manager as its peer.

#ifndef NLC_TEST_HARNESS_CONTROLLER_H_
#define NLC_TEST_HARNESS_CONTROLLER_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "test/harness/client.h"
#include "test/harness/process.h"
#include "test/harness/socket.h"

namespace nlc::harness {

// Each is "--name=value" or "--name".
using Flags = std::vector<std::string>;

// `flags`, and those of `defaults` that they do not name.
Flags WithDefaults(Flags flags, const Flags& defaults);

using MetricLabels = std::map<std::string, std::string>;

// One scrape, in Prometheus's text format.
class Metrics {
 public:
  explicit Metrics(std::string text) : text_(std::move(text)) {}

  const std::string& text() const { return text_; }

  // The sum of the series of that name that have all of `labels`, or none if there is no such one.
  std::optional<double> Find(std::string_view name, const MetricLabels& labels = {}) const;
  // The same, but throws if there is none.
  double Value(std::string_view name, const MetricLabels& labels = {}) const;

 private:
  std::string text_;
};

struct ControllerOptions {
  // Unless these say otherwise, it serves metrics and gRPC on free ports of loopback.
  Flags flags;
  std::map<std::string, std::string> environment;
  std::string program = BuiltProgram("node-lifecycle-controller");
};

// A running node-lifecycle-controller.
class Controller : public Process {
 public:
  explicit Controller(const ControllerOptions& options)
      : Controller(options, LoopbackAddress(FreePort()), LoopbackAddress(FreePort())) {}

  const std::string& metrics_address() const { return metrics_address_; }
  const std::string& grpc_address() const { return grpc_address_; }

  // From the metrics server.
  Response Get(const std::string& path) const { return client_.Send({.target = path}); }
  Metrics Scrape() const;
  bool Leads() const;

  // These throw at once if the process exits.
  void AwaitReady();
  void AwaitLeading();
  void AwaitLog(std::string_view text);
  void AwaitMetric(std::string_view name, double value, const MetricLabels& labels = {});
  void AwaitPositive(std::string_view name, const MetricLabels& labels = {});

  // Runs nlctl against this replica.
  CommandResult Nlctl(const std::vector<std::string>& arguments) const;

 private:
  Controller(const ControllerOptions& options, std::string metrics_address,
             std::string grpc_address);

  std::string metrics_address_;
  std::string grpc_address_;
  Client client_;
};

// Starts kube-controller-manager. Unless `flags` say otherwise, it runs just the two controllers
// that ours replaces, and holds no election.
std::unique_ptr<Process> StartControllerManager(const std::string& kubeconfig, const Flags& flags);

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_CONTROLLER_H_
