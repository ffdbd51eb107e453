#include "policy/policy_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "base/file.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/time.h"
#include "base/yaml.h"
#include "kube/objects/names.h"
#include "kube/objects/selector.h"
#include "kube/objects/validation.h"
#include "policy/fields.h"

namespace nlc::policy {
namespace {

using model::EvictionMode;
using model::Pool;
using Requirement = kube::Selector::Requirement;
using Warnings = std::vector<std::string>;

// Every node is matched against all of them, and aliases can pack any number into a small file.
constexpr size_t kMaxTerms = 8192;

// In the order of their enums.
constexpr std::array<std::string_view, 3> kModeNames = {"Delete", "Evict", "Never"};
constexpr std::array<std::string_view, 6> kOperatorNames = {"In",           "NotIn", "Exists",
                                                            "DoesNotExist", "Gt",    "Lt"};

// None of these taints proves power-off: a running node can have them, and we add some of them to a
// silent node.
constexpr auto kTaintsOfRunningNodes = std::to_array<std::string_view>(
    {kube::kNotReadyTaint, kube::kUnreachableTaint, kube::kMemoryPressureTaint,
     kube::kDiskPressureTaint, kube::kPidPressureTaint, kube::kNetworkUnavailableTaint,
     kube::kUnschedulableTaint, kube::kOutOfServiceTaint, kube::kRecoveringTaint,
     kube::kShieldedTaint, kube::kControlPlaneLabel, kube::kMasterLabel,
     "node.cloudprovider.kubernetes.io/uninitialized"});
constexpr std::array kConditionsOfRunningNodes = {kube::kReady, kube::kMemoryPressure,
                                                  kube::kDiskPressure, kube::kPidPressure,
                                                  kube::kNetworkUnavailable};

absl::StatusOr<size_t> ReadChoice(const Field& field, std::span<const std::string_view> names) {
  NLC_ASSIGN_OR_RETURN(const std::string text, field.Text());
  const auto found = std::find(names.begin(), names.end(), text);
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  return field.Error(fmt::format("{} is not one of {}", Quoted(text), fmt::join(names, ", ")));
}

absl::StatusOr<bool> ReadSwitch(const Field& field) {
  if (!field.present()) return false;
  NLC_ASSIGN_OR_RETURN(const std::string text, field.Text());
  bool on = false;
  if (YAML::convert<bool>::decode(YAML::Node(text), on)) return on;
  return field.Error(Quoted(text) + " is neither true nor false");
}

absl::StatusOr<std::optional<Duration>> ReadDuration(const Field& field, Duration shortest) {
  if (!field.present()) return std::nullopt;
  NLC_ASSIGN_OR_RETURN(const std::string text, field.Text());
  const absl::StatusOr<Duration> duration = ParseDuration(text);
  if (!duration.ok()) return field.Locate(duration.status());
  if (*duration < shortest) return field.Error("must be at least " + FormatDuration(shortest));
  return *duration;
}

absl::StatusOr<Duration> ReadGracePeriod(const Field& field, Warnings& warnings) {
  NLC_ASSIGN_OR_RETURN(const std::optional<Duration> grace, ReadDuration(field, 1s));
  if (grace && *grace <= kLongestHealthySilence) {
    warnings.push_back(field.Describe(fmt::format(
        "{} is too short for a kubelet, which can be mute for {} while healthy; allow at least {}",
        FormatDuration(*grace), FormatDuration(kLongestHealthySilence),
        FormatDuration(kLongestHealthySilence + 5s))));
  }
  return grace.value_or(0s);
}

absl::StatusOr<Requirement> ReadExpression(const Field& field) {
  NLC_RETURN_IF_ERROR(field.ExpectKeys({"key", "operator", "values"}));
  Requirement requirement;
  NLC_ASSIGN_OR_RETURN(requirement.key, field["key"].Text());
  NLC_ASSIGN_OR_RETURN(const size_t op, ReadChoice(field["operator"], kOperatorNames));
  requirement.op = static_cast<Requirement::Operator>(op);
  NLC_ASSIGN_OR_RETURN(const std::vector<Field> values, field["values"].Items());
  for (const Field& value : values) {
    NLC_ASSIGN_OR_RETURN(requirement.values.emplace_back(), value.Text());
  }
  NLC_RETURN_IF_ERROR(field.Locate(requirement.Validate()));
  return requirement;
}

absl::StatusOr<kube::Selector> ReadSelector(const Field& field) {
  // YAML reads an unquoted `!spot` as a tag on nothing, which must not come to match every node.
  if (field.tagged()) return field.Error("put quotes around a selector that begins with !");
  if (!field.present()) return field.Error("a value is required; {} matches every node");
  if (field.is_text()) {
    NLC_ASSIGN_OR_RETURN(const std::string text, field.Text());
    absl::StatusOr<kube::Selector> selector = kube::ParseSelector(text);
    NLC_RETURN_IF_ERROR(field.Locate(selector.status()));
    return selector;
  }

  NLC_RETURN_IF_ERROR(field.ExpectKeys({"matchLabels", "matchExpressions"}));
  kube::Selector selector;
  NLC_ASSIGN_OR_RETURN(const std::vector<Field> labels, field["matchLabels"].Entries());
  for (const Field& label : labels) {
    NLC_ASSIGN_OR_RETURN(const std::string value, label.Text());
    selector.requirements.push_back({.key = label.key(), .values = {value}});
    NLC_RETURN_IF_ERROR(label.Locate(selector.requirements.back().Validate()));
  }
  NLC_ASSIGN_OR_RETURN(const std::vector<Field> expressions, field["matchExpressions"].Items());
  for (const Field& expression : expressions) {
    NLC_ASSIGN_OR_RETURN(selector.requirements.emplace_back(), ReadExpression(expression));
  }
  return selector;
}

absl::Status ReadEviction(const Field& field, Pool& pool) {
  NLC_RETURN_IF_ERROR(field.ExpectKeys({"mode", "maxWait", "after", "removeStuckPods"}));
  if (field["mode"].present()) {
    NLC_ASSIGN_OR_RETURN(const size_t mode, ReadChoice(field["mode"], kModeNames));
    pool.eviction = static_cast<EvictionMode>(mode);
  }
  NLC_ASSIGN_OR_RETURN(pool.max_eviction_wait, ReadDuration(field["maxWait"], 1s));
  if (pool.max_eviction_wait && pool.eviction != EvictionMode::kEvict) {
    return field["maxWait"].Error("applies only with mode: Evict");
  }
  NLC_ASSIGN_OR_RETURN(pool.evict_after, ReadDuration(field["after"], 0s));
  if (pool.evict_after && pool.eviction == EvictionMode::kNever)
    return field["after"].Error("does not apply with mode: Never");
  NLC_ASSIGN_OR_RETURN(pool.remove_stuck_pods, ReadSwitch(field["removeStuckPods"]));
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Duration>> ReadProbeTime(const Field& field) {
  if (field.is_text() && field.Text().value_or("") == "Never") return model::kForever;
  return ReadDuration(field, 0s);
}

absl::StatusOr<model::ProbeTimes> ReadProbeTimes(const Field& field) {
  NLC_RETURN_IF_ERROR(field.ExpectKeys({"withdrawAfter", "verdictAfter"}));
  model::ProbeTimes times;
  NLC_ASSIGN_OR_RETURN(times.withdraw_after, ReadProbeTime(field["withdrawAfter"]));
  NLC_ASSIGN_OR_RETURN(times.verdict_after, ReadProbeTime(field["verdictAfter"]));
  return times;
}

// Whether the taint or condition only announces that a machine, which still runs, will go.
bool IsNotice(std::string_view name) {
  const auto matches = [&](std::string_view notice) {
    return notice.ends_with('/') ? name.starts_with(notice) : name == notice;
  };
  return std::ranges::any_of(kube::kLifecycleConditions, matches) ||
         std::ranges::any_of(kube::kScaleDownTaints, matches) ||
         std::ranges::any_of(kube::kNoticeTaints, matches);
}

absl::StatusOr<std::vector<std::string>> ReadProofs(const Field& field,
                                                    std::span<const std::string_view> refused,
                                                    Warnings& ignored) {
  NLC_ASSIGN_OR_RETURN(const std::vector<Field> items, field.Items());
  std::vector<std::string> proofs;
  for (const Field& item : items) {
    NLC_ASSIGN_OR_RETURN(const std::string proof, item.Text());
    NLC_RETURN_IF_ERROR(item.Locate(kube::ValidateKey(proof)));
    const std::string objection = Quoted(proof) + " does not prove that a node is powered off";
    if (std::ranges::count(refused, proof) > 0) return item.Error(objection);
    if (IsNotice(proof)) {
      ignored.push_back(item.Describe(objection + ", as a running machine can have it"));
    } else {
      proofs.push_back(proof);
    }
  }
  return proofs;
}

absl::StatusOr<model::Fencing> ReadFencing(const Field& field, Warnings& ignored) {
  NLC_RETURN_IF_ERROR(field.ExpectKeys({"taints", "conditions", "urgent"}));
  const size_t ignored_before = ignored.size();
  model::Fencing fencing;
  NLC_ASSIGN_OR_RETURN(fencing.taints, ReadProofs(field["taints"], kTaintsOfRunningNodes, ignored));
  NLC_ASSIGN_OR_RETURN(fencing.conditions,
                       ReadProofs(field["conditions"], kConditionsOfRunningNodes, ignored));
  NLC_ASSIGN_OR_RETURN(fencing.urgent, ReadSwitch(field["urgent"]));
  if (fencing.urgent && fencing.taints.empty() && fencing.conditions.empty() &&
      ignored.size() == ignored_before)
    return field["urgent"].Error("needs a proof of power-off, in taints or conditions");
  return fencing;
}

absl::StatusOr<Pool> ReadPool(const Field& field, PolicyFile& file) {
  NLC_RETURN_IF_ERROR(field.ExpectKeys({"name", "selector", "gracePeriod", "startupGracePeriod",
                                        "recoveryDelay", "probes", "eviction", "fencing"}));
  Pool pool;
  NLC_ASSIGN_OR_RETURN(pool.name, field["name"].Text());
  if (pool.name.empty()) return field["name"].Error("a value is required");
  NLC_RETURN_IF_ERROR(field["name"].Locate(kube::ValidateLabelValue(pool.name)));
  NLC_ASSIGN_OR_RETURN(pool.selector, ReadSelector(field["selector"]));
  NLC_ASSIGN_OR_RETURN(pool.grace_period, ReadGracePeriod(field["gracePeriod"], file.warnings));
  NLC_ASSIGN_OR_RETURN(pool.startup_grace_period,
                       ReadGracePeriod(field["startupGracePeriod"], file.warnings));
  NLC_ASSIGN_OR_RETURN(const std::optional<Duration> delay,
                       ReadDuration(field["recoveryDelay"], 0s));
  pool.recovery_delay = delay.value_or(0s);
  NLC_ASSIGN_OR_RETURN(pool.probes, ReadProbeTimes(field["probes"]));
  NLC_RETURN_IF_ERROR(ReadEviction(field["eviction"], pool));
  NLC_ASSIGN_OR_RETURN(pool.fencing, ReadFencing(field["fencing"], file.ignored_proofs));
  return pool;
}

void NoteUnfitForCompanion(const Field& field, const Pool& pool, Warnings& unfit) {
  if (pool.eviction != EvictionMode::kDelete) {
    unfit.push_back(field["eviction"]["mode"].Describe(fmt::format(
        "{} cannot work in companion mode, as the built-in controller deletes the pods anyway",
        kModeNames.at(static_cast<size_t>(pool.eviction)))));
  }
  if (pool.evict_after >= model::kDefaultToleration) {
    unfit.push_back(field["eviction"]["after"].Describe(
        fmt::format("in companion mode it must be under {}, when the built-in controller deletes "
                    "the pods anyway",
                    FormatDuration(model::kDefaultToleration))));
  }
  if (pool.startup_grace_period > 0s) {
    unfit.push_back(field["startupGracePeriod"].Describe(
        "it cannot work in companion mode, where a node that has never been Ready is left to the "
        "built-in controller"));
  }
}

// By the rules of the NodeRestriction admission plugin.
bool KubeletMaySet(std::string_view label) {
  constexpr auto kOwnLabels = std::to_array<std::string_view>(
      {"kubernetes.io/hostname", kube::kOsLabel, kube::kArchLabel, kube::kBetaOsLabel,
       kube::kBetaArchLabel, "beta.kubernetes.io/instance-type", kube::kZoneLabel,
       kube::kRegionLabel, kube::kBetaZoneLabel, kube::kBetaRegionLabel});
  const size_t slash = label.find('/');
  const std::string prefix =
      "." + std::string(label.substr(0, slash == std::string_view::npos ? 0 : slash));
  const bool reserved = prefix.ends_with(".kubernetes.io") || prefix.ends_with(".k8s.io");
  return !reserved || prefix.ends_with(".kubelet.kubernetes.io") ||
         prefix.ends_with(".node.kubernetes.io") || std::ranges::count(kOwnLabels, label) > 0;
}

void NoteSteerableSelector(const Field& field, const Pool& pool, Warnings& advice) {
  const auto& requirements = pool.selector.requirements;
  const auto found = std::ranges::find_if(requirements, KubeletMaySet, &Requirement::key);
  if (found == requirements.end()) return;
  advice.push_back(field["selector"].Describe(fmt::format(
      "a kubelet may set {} on its own Node, and so choose its pool; it may not set a label under "
      "node-restriction.kubernetes.io/",
      Quoted(found->key))));
}

size_t CountTerms(const Pool& pool) {
  size_t terms = pool.fencing.taints.size() + pool.fencing.conditions.size();
  for (const Requirement& requirement : pool.selector.requirements) {
    terms += 1 + requirement.values.size();
  }
  return terms;
}

absl::StatusOr<PolicyFile> ReadPools(const Field& field) {
  NLC_ASSIGN_OR_RETURN(const std::vector<Field> items, field.Items());
  if (items.size() > kMaxPools) {
    return field.Error(fmt::format("there are more than the limit of {}", kMaxPools));
  }
  PolicyFile file;
  std::map<std::string, int> line_by_name;
  std::string catch_all;
  size_t terms = 0;
  for (const Field& item : items) {
    NLC_ASSIGN_OR_RETURN(Pool pool, ReadPool(item, file));
    const Field name = item["name"];
    if (const auto [first, added] = line_by_name.emplace(pool.name, name.line()); !added) {
      return name.Error(
          fmt::format("{} is already used on line {}", Quoted(pool.name), first->second));
    }
    terms += CountTerms(pool);
    if (terms > kMaxTerms) {
      return item.Error(
          fmt::format("they name more than the limit of {} keys and values", kMaxTerms));
    }
    if (!catch_all.empty()) {
      file.warnings.push_back(name.Describe(fmt::format(
          "{} gets no nodes, as {} matches them all first", Quoted(pool.name), Quoted(catch_all))));
    } else if (pool.selector.requirements.empty()) {
      catch_all = pool.name;
    }
    NoteSteerableSelector(item, pool, file.advice);
    NoteUnfitForCompanion(item, pool, file.policy.unfit_for_companion);
    file.policy.pools.push_back(std::move(pool));
  }
  return file;
}

absl::StatusOr<PolicyFile> ReadPolicy(const Field& root) {
  // The version comes first: a later one would explain unknown keys.
  if (const Field version = root["version"]; version.present()) {
    NLC_ASSIGN_OR_RETURN(const std::string number, version.Text());
    if (number != "1") return version.Error(Quoted(number) + " is not 1, the only version");
  }
  NLC_RETURN_IF_ERROR(root.ExpectKeys({"version", "pools"}));
  return ReadPools(root["pools"]);
}

// yaml-cpp's own words do not lead to these causes, which an editor does not show either.
absl::Status WithHint(const absl::Status& error, std::string_view text) {
  const bool tabs = text.find("\n\t") != std::string_view::npos;
  if (!tabs && text.find("\u00A0") == std::string_view::npos) return error;
  return InvalidArgument("{}; the file has {} where YAML may need plain spaces", Message(error),
                         tabs ? "tabs" : "no-break spaces");
}

}  // namespace

absl::StatusOr<PolicyFile> ParsePolicy(std::string_view text) {
  if (text.size() > kMaxPolicyBytes) {
    return InvalidArgument("it is larger than the limit of {} bytes", kMaxPolicyBytes);
  }
  const absl::StatusOr<YAML::Node> document = ParseYaml(text);
  if (!document.ok()) return WithHint(document.status(), text);
  return ReadPolicy(Field(*document));
}

absl::StatusOr<KeptPolicy> ReadPolicyOrValues(const std::string& path) {
  constexpr size_t kMaxValuesBytes = size_t{1} << 20U;  // Helm stores them in one Secret
  NLC_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxValuesBytes));
  const YAML::Node root = ParseYaml(text).value_or(YAML::Node());
  // Anything else is read as a policy file, whose errors name a misspelt or misplaced key.
  const bool in_values = root.IsMap() && !root["pools"] && (root["policy"] || root["mode"]);
  const Field values(root);
  NLC_ASSIGN_OR_RETURN(
      PolicyFile file,
      WithContext(in_values ? ReadPolicy(values["policy"]) : ParsePolicy(text), Printable(path)));
  if (!in_values) return KeptPolicy{.file = std::move(file), .text = text};
  return KeptPolicy{.file = std::move(file),
                    .text = values["policy"].present() ? YAML::Dump(root["policy"]) : "{}",
                    .in_values = true,
                    .for_companion = values["mode"].Text().value_or("") == "companion"};
}

}  // namespace nlc::policy
