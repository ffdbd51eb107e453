// The command line. docs/reference/flags.md describes each flag.

#ifndef NLC_CMD_NODE_LIFECYCLE_CONTROLLER_OPTIONS_H_
#define NLC_CMD_NODE_LIFECYCLE_CONTROLLER_OPTIONS_H_

#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "api/server/options.h"
#include "cmd/node-lifecycle-controller/logging.h"
#include "controller/settings.h"
#include "election/election_settings.h"
#include "fencing/agents.h"
#include "kube/client/client.h"
#include "kube/config/kubeconfig.h"
#include "metrics/server.h"

namespace nlc::cmd {

struct Options {
  kube::ConfigSources connection;
  kube::Client::Options client;  // both figures are positive
  controller::Settings controller;
  election::ElectionSettings election;
  metrics::ServerOptions metrics;
  api::ServerOptions api;
  fencing::Folders fencing;
  std::string policy_file;
  std::string timeline_file;
  bool probe_loopback = false;
  LogOptions log;
};

// The options to run with, or the text that --help or --version asks for, which ends in a newline.
// An error is one line that names the flag. The two servers check their addresses as they start.
absl::StatusOr<std::variant<Options, std::string>> ParseOptions(int argc, const char* const* argv);

}  // namespace nlc::cmd

#endif  // NLC_CMD_NODE_LIFECYCLE_CONTROLLER_OPTIONS_H_
