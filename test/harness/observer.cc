#include "test/harness/observer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <utility>

#include "test/harness/error.h"
#include "test/harness/objects.h"

namespace nlc::harness {
namespace {

Facts FactsOf(const Json& object) {
  Facts facts;
  if (const auto status = object.find("status"); status != object.end()) {
    for (const Json& condition : status->value("conditions", Json::array())) {
      facts.insert(condition.value("type", "") + "=" + condition.value("status", ""));
    }
  }
  for (std::string& taint : TaintsOf(object)) facts.insert(std::move(taint));
  if (object.at("metadata").contains("deletionTimestamp")) facts.insert("terminating");
  return facts;
}

}  // namespace

Observer::Observer(Endpoint endpoint, std::string collection)
    : client_(std::move(endpoint)), collection_(std::move(collection)) {
  thread_ = std::jthread(
      [this, version = List()](const std::stop_token& stop) { Follow(version, stop); });
}

std::string Observer::List() {
  std::set<std::string> missing;
  {
    const MutexLock lock(mutex_);
    for (const auto& [name, history] : histories_) missing.insert(name);
  }
  std::string version = client_.ForEach(collection_, [&](const Json& object) {
    const std::string name = object.at("metadata").at("name");
    missing.erase(name);
    Note(name, FactsOf(object));
  });
  for (const std::string& name : missing) Note(name, {"deleted"});
  return version;
}

bool Observer::Watch(std::string& version, const std::stop_token& stop) {
  bool expired = false;
  const auto take_lines = [&](Response& response) {
    std::size_t start = 0;
    for (std::size_t end = 0;
         response.ok() && (end = response.body.find('\n', start)) != std::string::npos;
         start = end + 1) {
      const Json event = Json::parse(std::string_view(response.body).substr(start, end - start));
      expired = event.at("type") == "ERROR";
      if (expired) return false;
      const Json& object = event.at("object");
      version = object.at("metadata").at("resourceVersion");
      Note(object.at("metadata").at("name"),
           event.at("type") == "DELETED" ? Facts{"deleted"} : FactsOf(object));
    }
    response.body.erase(0, start);
    return !stop.stop_requested();
  };
  const Response response = client_.Stream(
      {.target = WithQuery(collection_, "watch=true&resourceVersion=" + version), .timeout = 0s},
      take_lines);
  return response.ok() && response.error.empty() && !expired;
}

void Observer::Follow(std::string version, const std::stop_token& stop) {
  for (bool current = true; !stop.stop_requested();) {
    try {
      if (!current) version = List();
      current = Watch(version, stop);
    } catch (const Error&) {  // tests take the API server down on purpose
      std::this_thread::sleep_for(100ms);
    }
  }
}

void Observer::Note(const std::string& name, Facts facts) {
  const MutexLock lock(mutex_);
  std::vector<Sighting>& history = histories_[name];
  if (history.empty() || history.back().facts != facts) {
    history.push_back({.time = MonotonicNow(), .facts = std::move(facts)});
  }
}

std::vector<Sighting> Observer::History(const std::string& name) const {
  const MutexLock lock(mutex_);
  const auto found = histories_.find(name);
  return found == histories_.end() ? std::vector<Sighting>() : found->second;
}

bool Observer::Has(const std::string& name, std::string_view fact) const {
  const std::vector<Sighting> history = History(name);
  return !history.empty() && history.back().facts.contains(fact);
}

std::optional<Instant> Observer::FirstSeen(const std::string& name, std::string_view fact) const {
  for (const Sighting& sighting : History(name)) {
    if (sighting.facts.contains(fact)) return sighting.time;
  }
  return std::nullopt;
}

std::vector<std::string> Observer::Having(std::string_view fact) const {
  const MutexLock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, history] : histories_) {
    if (history.back().facts.contains(fact)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> Observer::EverHad(std::string_view fact) const {
  const auto has_fact = [&](const Sighting& sighting) { return sighting.facts.contains(fact); };
  const MutexLock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, history] : histories_) {
    if (std::any_of(history.begin(), history.end(), has_fact)) names.push_back(name);
  }
  return names;
}

Instant Observer::AwaitState(const std::string& name, std::string_view fact, bool present,
                             Duration timeout) const {
  Instant since = kNever;
  const auto reached = [&] {
    for (const Sighting& sighting : History(name)) {
      since = sighting.facts.contains(fact) == present ? std::min(since, sighting.time) : kNever;
    }
    return since != kNever;
  };
  WaitFor(fmt::format("{} to {} {}", name, present ? "have" : "lose", fact), reached, timeout);
  return since;
}

Instant Observer::Await(const std::string& name, std::string_view fact, Duration timeout) const {
  return AwaitState(name, fact, /*present=*/true, timeout);
}

Instant Observer::AwaitNot(const std::string& name, std::string_view fact, Duration timeout) const {
  return AwaitState(name, fact, /*present=*/false, timeout);
}

std::string Observer::Timeline(Instant origin) const {
  std::multimap<Instant, std::string> changes;
  const MutexLock lock(mutex_);
  for (const auto& [name, history] : histories_) {
    for (std::size_t index = 1; index < history.size(); ++index) {
      const Facts& before = history[index - 1].facts;
      const Facts& after = history[index].facts;
      std::string change = name;
      for (const std::string& fact : before) change += after.contains(fact) ? "" : " -" + fact;
      for (const std::string& fact : after) change += before.contains(fact) ? "" : " +" + fact;
      changes.emplace(history[index].time, change);
    }
  }
  std::string timeline;
  for (const auto& [time, change] : changes) {
    timeline += fmt::format("{:7.3f}s {}\n", ToSeconds(time - origin), change);
  }
  return timeline;
}

}  // namespace nlc::harness
