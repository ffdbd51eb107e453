// The incidents that strike the replicas and their way to the API server, and not the nodes.

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "test/sim/core_scenario.h"

namespace nlc::sim {

void CoreScenario::InjectFault() {
  Injection injection{.fault = random_.Pick(faults_)};
  injection.length = random_.Percent(40) ? Graces(0.02, 0.5) : Graces(0.5, 3);
  injection.amount = Graces(0.05, injection.fault == Fault::kServerSlow ? 0.4 : 2);
  if (injection.fault == Fault::kLongLink) injection.amount = random_.Between(50ms, 300ms);
  const bool may_be_one_replicas =
      injection.fault >= Fault::kServerSlow && injection.fault <= Fault::kWatchesExpired;
  if (may_be_one_replicas && random_.Percent(50)) injection.replica = random_.Pick(replicas_);
  if (injection.fault == Fault::kStoreRestored) {
    // The snapshot holds the cluster, and putting it back takes a while.
    injection.amount = std::min(injection.amount, cluster_.world().now() - kStart);
    injection.length = std::max(injection.length, grace_ / 2);
  }
  cluster_.Inject(injection);
}

void CoreScenario::StarveReplica() {
  const std::string name = random_.Pick(replicas_);
  Duration delay = 0s;
  for (int i = 0; i < 6; ++i) {
    const Duration length = Graces(0.02, 0.35);
    Later(delay, [this, name, length] { cluster_.Inject({Fault::kProcessPaused, length, name}); });
    delay += length + random_.Between(1ms, 50ms);
  }
}

void CoreScenario::RestartReplica() {
  const std::string name = random_.Pick(replicas_);
  const Store& store = cluster_.store();
  const ObjectRef lease = store.Find(Kind::kElection, kHomeName);
  const bool graceful = random_.Percent(50);
  const bool must_hand_over = graceful && replicas_.size() > 1 && truth_.IsCalm() &&
                              lease != nullptr &&
                              lease->holder == cluster_.replica(name).identity();
  graceful ? cluster_.StopReplica(name) : cluster_.KillReplica(name);
  truth_.disturbances().leader_lost = cluster_.world().now();
  // Without an election, the old process must be gone before the new one starts.
  cluster_.world().In(replicas_.size() > 1 ? 1s : 100ms, [=, this, &store] {
    const ObjectRef next = store.Find(Kind::kElection, kHomeName);
    const auto others = std::ranges::count_if(
        replicas_, [&](const std::string& other) { return cluster_.replica(other).running(); });
    if (must_hand_over && others + 1 == std::ssize(replicas_) && truth_.IsCalm()) {
      coverage_.Require("handover", !next->holder.empty() && next->holder != lease->holder,
                        "nobody led a second after {} was stopped", lease->holder);
    }
    StartReplica(name);
  });
}

void CoreScenario::RestartAllReplicas() {
  for (const std::string& name : replicas_) {
    random_.Percent(70) ? cluster_.StopReplica(name) : cluster_.KillReplica(name);
    cluster_.world().In(100ms, [this, name] { StartReplica(name); });
  }
}

void CoreScenario::Usurp() {
  truth_.disturbances().leader_lost = cluster_.world().now();
  const auto term =
      std::chrono::ceil<std::chrono::seconds>(cluster_.flags().election.lease_duration);
  Edit(Kind::kElection, std::string(kHomeName), [&](Object& lease) {
    lease.holder = "usurper";
    lease.election_spec =
        fmt::format(R"({{"holderIdentity":"usurper","leaseDurationSeconds":{},"renewTime":"{}"}})",
                    term.count(), FormatMicroTime(cluster_.world().wall()));
  });
}

void CoreScenario::StepClock() {
  const auto error = random_.OneOf<Duration>({-24h, -1min, 0s, 1min, 24h});
  if (random_.Percent(50)) {
    truth_.disturbances().clocks_are_right = false;
    return cluster_.StepClock(random_.Pick(replicas_), error);
  }
  const std::string node = random_.Pick(nodes_);
  Say(fmt::format("the clock of {} is off by {}", node, FormatDuration(error)));
  cluster_.kubelet(node).set_clock_error(error);
}

// The whole site goes dark, and its parts come back in any order.
void CoreScenario::CutPower() {
  const Duration dark = Graces(0.5, 3);
  cluster_.Inject({Fault::kServerDown, dark + Graces(0, 0.5)});
  for (const std::string& node : nodes_) StopFor(node, dark + Graces(0, 1.2));
  for (const std::string& name : replicas_) {
    const Duration down = dark + Graces(0, 0.5);
    cluster_.KillReplica(name);
    cluster_.world().In(down, [this, name] { StartReplica(name); });
  }
}

// Races last milliseconds, which incidents at random times would hardly ever hit.
void CoreScenario::ProvokeRaces() {
  const int percent = random_.OneOf({3, 10, 25});
  cluster_.network().set_filter([this, percent](const Request& request) {
    const bool is_delicate =
        request.kind == Kind::kPod ||
        (request.kind == Kind::kElection && kube::IsWrite(request.verb) && random_.Percent(10)) ||
        (request.kind <= Kind::kLease && std::ranges::count(nodes_, request.name) > 0 &&
         !cluster_.kubelet(request.name).running());
    if (!over_ && is_delicate && !request.name.empty() && random_.Percent(percent))
      ProvokeRace(request);
    return 0;
  });
  if (faults_.empty()) return;
  cluster_.network().set_on_start([this, percent](const Request& request) {
    if (request.verb == kube::Verb::kPatch && random_.Percent(percent / 3)) PauseSender(request);
  });
}

void CoreScenario::PauseSender(const Request& request) {
  Later(0s, [this, name = request.replica.substr(0, request.replica.find('.'))] {
    cluster_.Inject({Fault::kProcessPaused, Graces(0.1, 0.8), name});
  });
}

// The request has reached the server, and is about to be carried out.
void CoreScenario::ProvokeRace(const Request& request) {
  if (!faults_.empty() && random_.Percent(50)) {
    random_.Percent(50) ? Later(0s, [this] { InjectFault(); }) : PauseSender(request);
  } else if (request.kind == Kind::kPod && StoreWorks()) {
    cluster_.AddPod(request.name, random_.Pick(nodes_), DefaultTolerations(grace_ / 1s));
  } else if (request.kind <= Kind::kLease) {
    Say(fmt::format("the kubelet of {} starts just in time", request.name));
    cluster_.kubelet(request.name).Start();
  }
}

}  // namespace nlc::sim
