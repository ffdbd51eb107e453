// Flags in the syntax of Kubernetes' components, on top of CLI11: `--flag=value` or `--flag value`,
// `--switch` or `--switch=false`, underscores for dashes, and the last of a repeated flag wins.
// That is Go's pflag syntax, which users copy from their manifests and CLI11 alone does not read.

#ifndef NLC_CMD_NODE_LIFECYCLE_CONTROLLER_FLAG_SET_H_
#define NLC_CMD_NODE_LIFECYCLE_CONTROLLER_FLAG_SET_H_

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time.h"

namespace nlc::cmd {

class FlagSet {
 public:
  FlagSet(const std::string& program, const std::string& description) : app_(description, program) {
    app_.set_help_flag();
    app_.get_formatter()->column_width(8);  // each description goes on a line of its own
  }

  // The heading in the help text of the flags that are added next.
  void Group(std::string_view heading) { group_ = heading; }

  // `names` is "--name" or "-n,--name". What `value` holds now is the default.
  void Add(const std::string& names, bool& value, const std::string& help) {
    Declare(names, kSwitchType, value ? "true" : "", help, [&value](std::string_view text) {
      if (absl::SimpleAtob(ToAbsl(text), &value)) return absl::OkStatus();
      return InvalidArgument("{} is neither true nor false", Quoted(text));
    });
  }

  void Add(const std::string& names, int& value, const std::string& help) {
    Declare(names, "INT", std::to_string(value), help, [&value](std::string_view text) {
      if (absl::SimpleAtoi(ToAbsl(text), &value)) return absl::OkStatus();
      return InvalidArgument("{} is not a whole number of up to nine digits", Quoted(text));
    });
  }

  void Add(const std::string& names, double& value, const std::string& help) {
    Declare(names, "NUMBER", fmt::format("{:g}", value), help, [&value](std::string_view text) {
      if (absl::SimpleAtod(ToAbsl(text), &value) && std::isfinite(value)) return absl::OkStatus();
      return InvalidArgument("{} is not a finite number", Quoted(text));
    });
  }

  void Add(const std::string& names, Duration& value, const std::string& help) {
    Declare(names, "DURATION", FormatDuration(value), help, [&value](std::string_view text) {
      NLC_ASSIGN_OR_RETURN(value, ParseDuration(text));
      return absl::OkStatus();
    });
  }

  void Add(const std::string& names, std::string& value, const std::string& help) {
    Declare(names, "TEXT", value, help, [&value](std::string_view text) {
      value = text;
      return absl::OkStatus();
    });
  }

  absl::Status Parse(std::span<const char* const> arguments) {
    NLC_RETURN_IF_ERROR(Collect(arguments));
    for (const auto& [option, set] : flags_) {
      if (option->count() > 0)
        NLC_RETURN_IF_ERROR(WithContext(set(option->results().back()), option->get_name()));
    }
    return absl::OkStatus();
  }

  bool WasGiven(const std::string& name) const { return app_.count(name) > 0; }
  std::string Help() const { return app_.help(); }

 private:
  using Setter = std::function<absl::Status(std::string_view)>;

  // The type in the help text that marks a switch, whose value can only follow an equals sign.
  static constexpr const char* kSwitchType = "[=BOOL]";

  void Declare(const std::string& names, const std::string& type, const std::string& initial,
               const std::string& help, const Setter& set) {
    CLI::Option* option = app_.add_option(names)->type_name(type)->group(group_);
    option->description(initial.empty() ? help : fmt::format("{} (default {})", help, initial));
    flags_.emplace_back(option, set);
  }

  // Gives each flag its values. CLI11's parser reads `--flag=`, `-v=2` and underscores differently.
  absl::Status Collect(std::span<const char* const> arguments) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const std::string_view text = arguments[i];
      if (!text.starts_with('-')) {
        return InvalidArgument("unexpected argument {}; flags look like --name=value",
                               Quoted(text));
      }
      // A short flag may run into its value, as in -v2.
      const size_t end = text.starts_with("--") ? text.find('=') : 2;
      std::string name(text.substr(0, end));
      std::ranges::replace(name, '_', '-');
      std::optional<std::string> value;
      if (end < text.size()) value = text.substr(text[end] == '=' ? end + 1 : end);
      CLI::Option* option = app_.get_option_no_throw(name);
      if (option == nullptr) {
        return InvalidArgument("unknown flag {}; --help lists them",
                               Quoted(text.substr(0, text.find('='))));
      }
      if (!value && option->get_type_name() == kSwitchType) value = "true";
      if (!value && ++i == arguments.size()) return InvalidArgument("{} needs a value", name);
      option->add_result(value.value_or(arguments[i]));
    }
    return absl::OkStatus();
  }

  CLI::App app_;
  std::string group_;
  std::vector<std::pair<const CLI::Option*, Setter>> flags_;
};

}  // namespace nlc::cmd

#endif  // NLC_CMD_NODE_LIFECYCLE_CONTROLLER_FLAG_SET_H_
