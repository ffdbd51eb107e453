#include "policy/policy_file.h"

#include <fmt/ranges.h>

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
#include "base/yaml_field.h"
#include "kube/objects/names.h"
#include "kube/objects/selector.h"
#include "kube/objects/validation.h"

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
constexpr std::array<std::string_view, 2> kActionNames = {"Check", "PowerOff"};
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

size_t ReadChoice(const YamlField& field, std::span<const std::string_view> names) {
  const std::string text = field.RequiredText();
  const auto found = std::find(names.begin(), names.end(), text);
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  field.Refuse(fmt::format("{} is not one of {}", Quoted(text), fmt::join(names, ", ")));
  return 0;
}

std::optional<Duration> ReadDuration(const YamlField& field, Duration shortest) {
  if (!field.present()) return std::nullopt;
  const Duration duration = field.Check(ParseDuration(field.Text()));
  if (duration < shortest) field.Refuse("must be at least " + FormatDuration(shortest));
  return duration;
}

Duration ReadGracePeriod(const YamlField& field, Warnings& warnings) {
  const std::optional<Duration> grace = ReadDuration(field, 1s);
  if (grace && *grace <= kLongestHealthySilence) {
    warnings.push_back(field.Describe(fmt::format(
        "{} is too short for a kubelet, which can be mute for {} while healthy; allow at least {}",
        FormatDuration(*grace), FormatDuration(kLongestHealthySilence),
        FormatDuration(kLongestHealthySilence + 5s))));
  }
  return grace.value_or(0s);
}

Requirement ReadExpression(const YamlField& field) {
  field.ExpectKeys({"key", "operator", "values"});
  Requirement requirement{
      .key = field["key"].RequiredText(),
      .op = static_cast<Requirement::Operator>(ReadChoice(field["operator"], kOperatorNames)),
      .values = field["values"].Texts()};
  field.Check(requirement.Validate());
  return requirement;
}

kube::Selector ReadSelector(const YamlField& field) {
  // YAML reads an unquoted `!spot` as a tag on nothing, which must not come to match every node.
  if (const std::string& tag = field.node().Tag(); tag.size() > 1 && tag.starts_with('!'))
    field.Refuse("put quotes around a selector that begins with !");
  if (!field.present()) field.Refuse("a value is required; {} matches every node");
  if (field.node().IsScalar()) return field.Check(kube::ParseSelector(field.Text()));

  field.ExpectKeys({"matchLabels", "matchExpressions"});
  kube::Selector selector;
  for (const YamlField& label : field["matchLabels"].Entries()) {
    selector.requirements.push_back({.key = label.key(), .values = {label.RequiredText()}});
    label.Check(selector.requirements.back().Validate());
  }
  for (const YamlField& expression : field["matchExpressions"].Items())
    selector.requirements.push_back(ReadExpression(expression));
  return selector;
}

void ReadEviction(const YamlField& field, Pool& pool) {
  field.ExpectKeys({"mode", "maxWait", "after", "podNetworkDownAfter", "removeStuckPods"});
  if (field["mode"].present())
    pool.eviction = static_cast<EvictionMode>(ReadChoice(field["mode"], kModeNames));
  pool.max_eviction_wait = ReadDuration(field["maxWait"], 1s);
  if (pool.max_eviction_wait && pool.eviction != EvictionMode::kEvict)
    field["maxWait"].Refuse("applies only with mode: Evict");
  pool.evict_after = ReadDuration(field["after"], 0s);
  if (pool.evict_after && pool.eviction == EvictionMode::kNever)
    field["after"].Refuse("does not apply with mode: Never");
  pool.pod_network_down_after = ReadDuration(field["podNetworkDownAfter"], 0s);
  pool.remove_stuck_pods = field["removeStuckPods"].Flag();
}

std::optional<Duration> ReadProbeTime(const YamlField& field) {
  return field.Text() == "Never" ? model::kForever : ReadDuration(field, 0s);
}

model::ProbeTimes ReadProbeTimes(const YamlField& field) {
  field.ExpectKeys({"withdrawAfter", "verdictAfter"});
  return {.withdraw_after = ReadProbeTime(field["withdrawAfter"]),
          .verdict_after = ReadProbeTime(field["verdictAfter"])};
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

std::vector<std::string> ReadProofs(const YamlField& field,
                                    std::span<const std::string_view> refused, Warnings& ignored) {
  std::vector<std::string> proofs;
  for (const YamlField& item : field.Items()) {
    const std::string proof = item.RequiredText();
    item.Check(kube::ValidateKey(proof));
    const std::string objection = Quoted(proof) + " does not prove that a node is powered off";
    if (std::ranges::count(refused, proof) > 0) item.Refuse(objection);
    if (IsNotice(proof)) {
      ignored.push_back(item.Describe(objection + ", as a running machine can have it"));
    } else {
      proofs.push_back(proof);
    }
  }
  return proofs;
}

void ReadAgent(const YamlField& field, model::Fencing& fencing) {
  field.ExpectKeys({"name", "action"});
  fencing.agent = field["name"].RequiredText();
  // As a label's value it cannot be a path, so it stays within --fence-agents-dir.
  if (fencing.agent.empty() || !kube::ValidateLabelValue(fencing.agent).ok())
    field["name"].Refuse("must be the name of a program, such as fence_ipmilan, without a folder");
  if (field["action"].present()) {
    fencing.agent_action =
        static_cast<model::AgentAction>(ReadChoice(field["action"], kActionNames));
  }
}

model::Fencing ReadFencing(const YamlField& field, Warnings& ignored) {
  field.ExpectKeys({"taints", "conditions", "urgent", "agent"});
  model::Fencing fencing;
  fencing.taints = ReadProofs(field["taints"], kTaintsOfRunningNodes, ignored);
  fencing.conditions = ReadProofs(field["conditions"], kConditionsOfRunningNodes, ignored);
  fencing.urgent = field["urgent"].Flag();
  if (field["agent"].present()) {
    ReadAgent(field["agent"], fencing);
  } else if (fencing.urgent && field["taints"].Items().empty() &&
             field["conditions"].Items().empty()) {
    field["urgent"].Refuse("needs a proof of power-off, in taints, conditions or agent");
  }
  return fencing;
}

Pool ReadPool(const YamlField& field, PolicyFile& file) {
  field.ExpectKeys({"name", "selector", "gracePeriod", "startupGracePeriod", "recoveryDelay",
                    "probes", "eviction", "fencing"});
  Pool pool;
  pool.name = field["name"].Text();
  if (pool.name.empty()) field["name"].Refuse("a value is required");
  field["name"].Check(kube::ValidateLabelValue(pool.name));
  pool.selector = ReadSelector(field["selector"]);
  pool.grace_period = ReadGracePeriod(field["gracePeriod"], file.warnings);
  pool.startup_grace_period = ReadGracePeriod(field["startupGracePeriod"], file.warnings);
  pool.recovery_delay = ReadDuration(field["recoveryDelay"], 0s).value_or(0s);
  pool.probes = ReadProbeTimes(field["probes"]);
  ReadEviction(field["eviction"], pool);
  pool.fencing = ReadFencing(field["fencing"], file.ignored_proofs);
  return pool;
}

void NoteUnfitForCompanion(const YamlField& field, const Pool& pool, Warnings& unfit) {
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

void NoteSteerableSelector(const YamlField& field, const Pool& pool, Warnings& advice) {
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

// `status` is the one in which `root` records errors.
absl::StatusOr<PolicyFile> ReadPolicy(const YamlField& root, const absl::Status& status) {
  // The version comes first: a later one would explain unknown keys.
  if (const YamlField version = root["version"]; version.present() && version.Text() != "1")
    version.Refuse(Quoted(version.Text()) + " is not 1, the only version");
  root.ExpectKeys({"version", "pools"});
  const std::vector<YamlField> items = root["pools"].Items();
  if (items.size() > kMaxPools)
    root["pools"].Refuse(fmt::format("there are more than the limit of {}", kMaxPools));
  NLC_RETURN_IF_ERROR(status);

  PolicyFile file;
  std::map<std::string, int> line_by_name;
  std::string catch_all;
  size_t terms = 0;
  for (const YamlField& item : items) {
    Pool pool = ReadPool(item, file);
    const YamlField name = item["name"];
    if (const auto [first, added] = line_by_name.emplace(pool.name, name.line()); !added)
      name.Refuse(fmt::format("{} is already used on line {}", Quoted(pool.name), first->second));
    terms += CountTerms(pool);
    if (terms > kMaxTerms)
      item.Refuse(fmt::format("they name more than the limit of {} keys and values", kMaxTerms));
    NLC_RETURN_IF_ERROR(status);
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

}  // namespace

absl::StatusOr<PolicyFile> ParsePolicy(std::string_view text) {
  if (text.size() > kMaxPolicyBytes) {
    return InvalidArgument("it is larger than the limit of {} bytes", kMaxPolicyBytes);
  }
  NLC_ASSIGN_OR_RETURN(const YAML::Node document, ParseYaml(std::string(text)));
  absl::Status status;
  return ReadPolicy(YamlField(document, status), status);
}

absl::StatusOr<KeptPolicy> ReadPolicyOrValues(const std::string& path) {
  constexpr size_t kMaxValuesBytes = size_t{1} << 20U;  // Helm stores them in one Secret
  NLC_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxValuesBytes));
  const YAML::Node root = ParseYaml(text).value_or(YAML::Node());
  // Anything else is read as a policy file, whose errors name a misspelt or misplaced key.
  const bool in_values = root.IsMap() && !root["pools"] && (root["policy"] || root["mode"]);
  absl::Status status;
  const YamlField values(root, status);
  NLC_ASSIGN_OR_RETURN(PolicyFile file, WithContext(in_values ? ReadPolicy(values["policy"], status)
                                                              : ParsePolicy(text),
                                                    Printable(path)));
  if (!in_values) return KeptPolicy{.file = std::move(file), .text = text};
  return KeptPolicy{.file = std::move(file),
                    .text = values["policy"].present() ? YAML::Dump(root["policy"]) : "{}",
                    .in_values = true,
                    .for_companion = values["mode"].Text() == "companion"};
}

}  // namespace nlc::policy
