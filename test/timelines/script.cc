#include "test/timelines/script.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "cmd/node-lifecycle-controller/options.h"
#include "kube/objects/names.h"
#include "policy/policy_file.h"
#include "test/timelines/transcript.h"

namespace nlc::timelines {
namespace {

using Words = Script::Words;
using Halves = std::pair<std::string, std::string>;

Halves Split(const std::string& text, char separator) {
  return absl::StrSplit(text, absl::MaxSplits(separator, 1));
}

Words Rest(const Words& words) { return {words.begin() + (words.empty() ? 0 : 1), words.end()}; }

// "n1,n3..5" is n1, n3, n4 and n5.
Words Names(const std::string& list) {
  Words names;
  for (const std::string& item : Words(absl::StrSplit(list, ','))) {
    const size_t dots = item.find("..");
    if (dots == std::string::npos) {
      names.push_back(item);
      continue;
    }
    const size_t digits = item.find_first_of("0123456789");
    for (int i = std::stoi(item.substr(digits)); i <= std::stoi(item.substr(dots + 2)); ++i)
      names.push_back(item.substr(0, digits) + std::to_string(i));
  }
  return names;
}

// Undoes the transcript's abbreviations.
std::string FullKey(const std::string& key) {
  if (key == "zone") return std::string(kube::kZoneLabel);
  if (key == "control-plane") return std::string(kube::kControlPlaneLabel);
  if (key.starts_with("nlc/")) return std::string(kube::kOurPrefix) + key.substr(4);
  const bool well_known = key == "not-ready" || key == "unreachable" || key == "out-of-service" ||
                          key == "memory-pressure" || key == "exclude-disruption";
  return well_known ? "node.kubernetes.io/" + key : key;
}

// As kubectl has it: "key=value" sets, and "key-" removes.
void EditMap(sim::Strings& map, const Words& edits) {
  for (const std::string& edit : edits) {
    const auto [key, value] = Split(edit, '=');
    if (key.ends_with('-')) {
      map.erase(FullKey(key.substr(0, key.size() - 1)));
    } else {
      map[FullKey(key)] = value;
    }
  }
}

void EditTaints(sim::Object& node, const Words& details, WallTime now) {
  const auto [key, effect] = Split(details.at(0), ':');
  if (key.ends_with('-')) {
    const std::string removed = FullKey(key.substr(0, key.size() - 1));
    std::erase_if(node.taints, [&](const sim::Taint& taint) { return taint.key == removed; });
    return;
  }
  node.taints.push_back({.key = FullKey(key), .effect = effect});
  if (details.back() == "stamped") node.taints.back().added = now;
}

void SetCondition(sim::Object& object, const Words& details, WallTime now) {
  const auto [type, status] = Split(details.at(0), '=');
  sim::Condition& condition =
      object.SetCondition(type, status, details.size() > 1 ? details[1] : "", now);
  if (status == "True") condition.last_heartbeat = now;
  if (details.size() > 2)
    condition.message = absl::StrJoin(details.begin() + 2, details.end(), " ");
}

// Each is "KEY" or "KEY:SECONDS", where "*" is any key. "nothing" gives an empty list.
std::vector<sim::Toleration> Tolerations(const Words& words) {
  if (words.empty()) return sim::DefaultTolerations();
  std::vector<sim::Toleration> tolerations;
  for (const std::string& word : words) {
    if (word == "nothing") continue;
    const auto [key, seconds] = Split(word, ':');
    tolerations.push_back({.key = key == "*" ? "" : FullKey(key), .effect = "NoExecute"});
    if (!seconds.empty()) tolerations.back().seconds = std::stoll(seconds);
  }
  return tolerations;
}

// The word after `preposition`.
std::optional<std::string> WordAfter(const Words& words, std::string_view preposition) {
  const auto it = std::ranges::find(words, preposition);
  if (it == words.end()) return std::nullopt;
  return words.at(it - words.begin() + 1);
}

}  // namespace

std::vector<std::string> Script::Run(const std::string& command) {
  std::istringstream stream(command);
  const Words all(std::istream_iterator<std::string>(stream), {});
  const std::string& verb = all.at(0);
  const Words words = Rest(all);
  if (verb == "at" || verb == "by") return RunUntil(words.at(0), /*with_times=*/verb == "at");
  if (verb == "explain") return Explain(Newest(), words.at(0));
  if (verb == "downtime") return DescribeDowntime(Newest(), cluster_.world());
  if (verb == "zones") return DescribeZones(Newest());
  if (verb == "count") return Count(words.at(0));
  if (verb == "begin") {
    StartReplica("a", words);
    RunUntil("1s", /*with_times=*/false);
  } else if (verb == "skip") {
    RunUntil(words.at(0), /*with_times=*/false);
  } else if (verb == "built-in") {
    cluster_.StartBuiltIn({.grace_period = ParseDuration(words.at(0)).value()});
  } else if (verb == "show") {
    shown_.push_back(absl::StrJoin(words, " "));
  } else if (verb == "policy") {
    const auto file = policy::ParsePolicy(absl::StrJoin(words, " "));
    cluster_.SetPolicy(file.ok() ? absl::StatusOr<model::Policy>(file->policy) : file.status());
    if (!file.ok()) return {"rejected"};
  } else if (!DriveFaults(verb, words)) {
    const Words details = Rest(words);
    for (const std::string& name : Names(words.at(0))) {
      if (!ChangeObjects(verb, name, details) && !DriveKubelet(verb, name, details) &&
          !DriveMachine(verb, name, details) && !DriveReplica(verb, name, details))
        throw std::invalid_argument("there is no such command");
    }
  }
  return {};
}

std::vector<std::string> Script::RunUntil(const std::string& time, bool with_times) {
  const Instant end = sim::kStart + ParseDuration(time).value();
  if (end < cluster_.world().now()) throw std::invalid_argument("that time has passed");
  cluster_.world().RunUntil(end);
  const std::span lines(cluster_.world().timeline());
  return Transcribe(lines.subspan(std::exchange(transcribed_, lines.size())), shown_, with_times);
}

bool Script::ChangeObjects(const std::string& verb, const std::string& name, const Words& details) {
  const bool is_pod = cluster_.store().Find(sim::Kind::kPod, name) != nullptr;
  const sim::Kind kind = is_pod ? sim::Kind::kPod : sim::Kind::kNode;
  const WallTime now = std::chrono::floor<std::chrono::seconds>(cluster_.world().wall());
  const auto edit = [&](const auto& change) { cluster_.Edit(kind, name, change); };
  if (verb == "node") {
    AddNode(name, details);
  } else if (verb == "pod") {
    cluster_.AddPod(name, details.at(0), Tolerations(Rest(details)));
  } else if (verb == "serve") {
    AddServer(name, details);
  } else if (verb == "delete") {
    is_pod ? cluster_.RemovePod(name) : cluster_.RemoveNode(name);
  } else if (verb == "tolerate") {
    edit([&](sim::Object& pod) { pod.tolerations = Tolerations(details); });
  } else if (verb == "finalizer") {
    edit([](sim::Object& pod) { pod.has_finalizer = true; });
  } else if (verb == "host-network") {
    edit([&](sim::Object& pod) {
      pod.host_network = true;
      pod.address = AddressOf(details.at(0));
    });
  } else if (verb == "gate") {
    edit([&](sim::Object& pod) { pod.readiness_gates = details; });
  } else if (verb == "condition") {
    edit([&](sim::Object& object) { SetCondition(object, details, now); });
  } else if (verb == "taint") {
    edit([&](sim::Object& node) { EditTaints(node, details, now); });
  } else if (verb == "cordon" || verb == "uncordon") {
    edit([&](sim::Object& node) { node.unschedulable = verb == "cordon"; });
  } else if (verb == "label") {
    edit([&](sim::Object& node) { EditMap(node.labels, details); });
  } else if (verb == "annotate-lease") {
    cluster_.Edit(sim::Kind::kLease, name,
                  [&](sim::Object& lease) { EditMap(lease.annotations, details); });
  } else if (verb == "annotate") {
    const bool is_cluster = name == "cluster";
    cluster_.Edit(is_cluster ? sim::Kind::kControl : kind,
                  is_cluster ? std::string(sim::kHomeName) : name,
                  [&](sim::Object& object) { EditMap(object.annotations, details); });
  } else {
    return false;
  }
  return true;
}

void Script::AddNode(const std::string& name, const Words& details) {
  Words labels = details;
  sim::NodeSpec spec;
  spec.started = std::erase(labels, "unstarted") == 0;
  spec.kubelet.has_lease = std::erase(labels, "leaseless") == 0;
  spec.kubelet.restores_pods = std::erase(labels, "forgetful") == 0;
  if (std::erase(labels, "slow-boot") > 0) spec.kubelet.reports_after_boot = 15s;
  const bool leftover = std::erase(labels, "leftover") > 0;
  spec.address = AddressOf(WordAfter(labels, "at"));
  labels.erase(std::ranges::find(labels, "at"), labels.end());
  EditMap(spec.labels, labels);
  leftover ? cluster_.AddLeftoverNode(name, spec.labels) : cluster_.AddNode(name, spec);
}

void Script::AddServer(const std::string& name, const Words& details) {
  const auto is = [&](std::string_view word) { return std::ranges::count(details, word) > 0; };
  sim::ServerSpec spec{.container = {.node = details.at(0),
                                     .address = AddressOf(WordAfter(details, "at")),
                                     .redirects = is("redirects")},
                       .workload = name.substr(0, name.find_first_of("0123456789"))};
  if (is("isolated")) spec.container.isolation = sim::Isolation::kDrops;
  spec.container.busy = is("busy");
  if (is("exec")) spec.probe = sim::ReadinessProbe::kExec;
  if (is("unchecked")) spec.probe = sim::ReadinessProbe::kNone;
  if (is("http") || is("redirects")) spec.probe = sim::ReadinessProbe::kHttp;
  if (is("sidecar")) spec.sidecar = sim::Sidecar::kChecked;
  if (is("unchecked-sidecar")) spec.sidecar = sim::Sidecar::kUnchecked;
  if (is("scratch")) spec.volume = sim::Volume::kScratch;
  if (is("claim")) spec.volume = sim::Volume::kClaim;
  if (is("ephemeral-claim")) spec.volume = sim::Volume::kEphemeralClaim;
  if (const auto gate = WordAfter(details, "gate")) spec.readiness_gates = {*gate};
  spec.owner_kind = WordAfter(details, "owner").value_or(spec.owner_kind);
  if (is("bare")) spec.workload.clear();
  cluster_.AddServer(name, spec);
}

std::string Script::AddressOf(const std::optional<std::string>& name) {
  if (!name) return "";
  const bool is_pod = cluster_.store().Find(sim::Kind::kPod, *name) != nullptr;
  return is_pod ? cluster_.machines().container(*name).address
                : cluster_.machines().machine(*name).address;
}

bool Script::DriveMachine(const std::string& verb, const std::string& name, const Words& details) {
  sim::Machines& machines = cluster_.machines();
  if (verb == "power") {
    details.at(0) == "on" ? cluster_.PowerOn(name) : cluster_.PowerOff(name);
  } else if (verb == "bmc") {
    const auto is = [&](std::string_view word) { return std::ranges::count(details, word) > 0; };
    cluster_.bmcs().of[name] = {
        .silent = is("silent"),
        .refuses = is("refuses"),
        .loses_answers = is("loses-answers"),
        .miswired = is("miswired"),
        .delay = ParseDuration(WordAfter(details, "takes").value_or("200ms")).value()};
  } else if (verb == "suspend") {
    cluster_.FreezeMachine(name, sim::Freeze::kPaused);
    if (const auto length = WordAfter(details, "for")) {
      cluster_.world().In(ParseDuration(*length).value(),
                          [this, name] { cluster_.ThawMachine(name); });
    }
  } else if (verb == "hang") {
    cluster_.FreezeMachine(name, sim::Freeze::kHung);
  } else if (verb == "thaw") {
    cluster_.ThawMachine(name);
  } else if (verb == "firewall") {
    machines.EditMachine(name, [&](sim::Machine& it) { it.firewalled = details.at(0) == "on"; });
  } else if (verb == "break" || verb == "repair") {
    machines.EditContainer(name, [&](sim::Container& it) { it.healthy = verb == "repair"; });
  } else if (verb == "pod-network") {
    machines.EditMachine(name,
                         [&](sim::Machine& it) { it.pod_network_down = details.at(0) == "down"; });
  } else if (verb == "slow") {
    machines.EditContainer(name, [&](sim::Container& it) { it.slow = details.at(0) == "on"; });
  } else if (verb == "isolate") {
    using enum sim::Isolation;
    const std::map<std::string, sim::Isolation> ways = {
        {"off", kNone}, {"drop", kDrops}, {"reject", kRejects}};
    machines.EditContainer(name,
                           [&](sim::Container& it) { it.isolation = ways.at(details.at(0)); });
  } else if (verb == "packet-loss") {
    machines.SetLossPercent(std::stoi(name));
  } else if (verb == "unregister") {
    cluster_.Unregister(name, /*keeps_lease=*/!details.empty() && details[0] == "keeps-lease");
  } else if (verb == "cut" || verb == "drop" || verb == "join") {
    for (const std::string& other : Names(details.at(0))) {
      machines.SetDropped(name, other, verb != "join");
      machines.SetDropped(other, name, verb == "cut");
    }
  } else if (verb == "proxy") {
    machines.SetProxied(name == "on");
  } else if (verb == "forge") {
    cluster_.Forge(name, details.at(0), details.at(1));
  } else {
    return false;
  }
  return true;
}

bool Script::DriveKubelet(const std::string& verb, const std::string& node, const Words& details) {
  if (verb == "silence") {
    cluster_.kubelet(node).Stop();
  } else if (verb == "revive") {
    cluster_.StartKubelet(node);
  } else if (verb == "crash") {
    cluster_.CrashKubelet(node);
  } else if (verb == "report") {
    const auto [type, status] = Split(details.at(0), '=');
    cluster_.kubelet(node).Report(type, status);
  } else if (verb == "node-clock") {
    cluster_.kubelet(node).set_clock_error(ParseDuration(details.at(0)).value());
  } else {
    return false;
  }
  return true;
}

bool Script::DriveReplica(const std::string& verb, const std::string& name, const Words& details) {
  if (verb == "start") {
    StartReplica(name, details);
  } else if (verb == "sigkill") {
    cluster_.KillReplica(name);
  } else if (verb == "sigterm") {
    cluster_.StopReplica(name);
  } else if (verb == "replica-clock") {
    cluster_.StepClock(name, ParseDuration(details.at(0)).value());
  } else {
    return false;
  }
  return true;
}

void Script::StartReplica(const std::string& name, const Words& flags) {
  std::vector<const char*> argv = {"node-lifecycle-controller"};
  for (const std::string& flag : flags) argv.push_back(flag.c_str());
  const auto options =
      std::get<cmd::Options>(cmd::ParseOptions(static_cast<int>(argv.size()), argv.data()).value());
  cluster_.StartReplica(name, {options.controller, options.election, options.client});
}

bool Script::DriveFaults(const std::string& verb, const Words& words) {
  if (verb == "fault") {
    const Words objects = Names(WordAfter(words, "on").value_or(""));
    cluster_.Inject({.fault = sim::FaultNamed(words.at(0)).value(),
                     .replica = WordAfter(words, "for").value_or(""),
                     .amount = ParseDuration(WordAfter(words, "by").value_or("0s")).value(),
                     .objects = {objects.begin(), objects.end()},
                     .code = std::stoi(WordAfter(words, "with").value_or("400"))});
  } else if (verb == "heal") {
    cluster_.Heal(sim::FaultNamed(words.at(0)).value());
  } else if (verb == "refuse") {
    const int percent = std::stoi(WordAfter(words, "percent").value_or("100"));
    cluster_.network().set_filter([this, words, percent](const sim::Request& request) {
      const bool refused =
          (words.at(0) == "*" || kube::Name(request.verb) == words.at(0)) &&
          (words.at(1) == "*" || sim::Name(request.kind) == words.at(1)) &&
          WordAfter(words, "of").value_or(request.subresource) == request.subresource &&
          WordAfter(words, "named").value_or(request.name) == request.name &&
          (percent == 100 || cluster_.world().random().Percent(percent));
      return refused ? std::stoi(WordAfter(words, "with").value()) : 0;
    });
  } else if (verb == "allow") {
    cluster_.network().set_filter(nullptr);
  } else {
    return false;
  }
  return true;
}

Script::Script() {
  cluster_.network().set_on_start([this](const sim::Request& request) {
    if (request.verb == kube::Verb::kList && !request.query.contains("continue"))
      ++lists_[std::string(sim::Name(request.kind))];
    if (kube::IsWrite(request.verb) && request.kind != sim::Kind::kElection)
      ++writes_[request.is_dry_run() ? "dry-run" : std::string(sim::Name(request.kind))];
    ++requests_[(request.began - sim::kStart) / 10s];
  });
}

std::vector<std::string> Script::Count(const std::string& what) {
  if (what == "busiest") {
    int most = 0;
    for (const auto& [period, count] : std::exchange(requests_, {})) most = std::max(most, count);
    return {fmt::format("at most {} requests a second, over 10s", (most + 9) / 10)};
  }
  if (what != "lists" && what != "sent") return DescribeCounts(Newest(), what);
  const std::string counts = absl::StrJoin(std::exchange(what == "lists" ? lists_ : writes_, {}),
                                           " ", absl::PairFormatter("="));
  return {fmt::format("{}: {}", what, counts.empty() ? "none" : counts)};
}

const sim::Process& Script::Newest() const {
  const auto& all = cluster_.processes();
  const auto it =
      std::find_if(all.rbegin(), all.rend(), [](const auto& p) { return p->running(); });
  if (it == all.rend()) throw std::invalid_argument("no replica is running");
  return **it;
}

}  // namespace nlc::timelines
