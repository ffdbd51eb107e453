// Flags in the syntax of Kubernetes' components, on top of CLI11: `--flag=value` or `--flag value`,
// `--switch` or `--switch=false`, underscores for dashes, and the last of a repeated flag wins.
// That is Go's pflag syntax, which users copy from their manifests and CLI11 alone does not read.

#ifndef NLC_CMD_NODE_LIFECYCLE_CONTROLLER_FLAG_SET_H_
#define NLC_CMD_NODE_LIFECYCLE_CONTROLLER_FLAG_SET_H_

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/time.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's
class App;
}  // namespace CLI

namespace nlc::cmd {

class FlagSet {
 public:
  FlagSet(const std::string& program, const std::string& description);
  ~FlagSet();

  // The heading in the help text of the flags that are added next.
  void Group(std::string_view heading) { group_ = heading; }

  // `names` is "--name" or "-n,--name". What `value` holds now is the default.
  void Add(const std::string& names, bool& value, const std::string& help);
  void Add(const std::string& names, int& value, const std::string& help);
  void Add(const std::string& names, double& value, const std::string& help);
  void Add(const std::string& names, Duration& value, const std::string& help);
  void Add(const std::string& names, std::string& value, const std::string& help);

  absl::Status Parse(std::span<const char* const> arguments);

  bool WasGiven(const std::string& name) const;
  std::string Help() const;

 private:
  using Setter = std::function<absl::Status(std::string_view)>;

  void Declare(const std::string& names, const std::string& type, const std::string& initial,
               const std::string& help, const Setter& set);
  absl::StatusOr<std::vector<std::string>> Respell(std::span<const char* const> arguments) const;

  std::unique_ptr<CLI::App> app_;
  std::string group_;
};

}  // namespace nlc::cmd

#endif  // NLC_CMD_NODE_LIFECYCLE_CONTROLLER_FLAG_SET_H_
