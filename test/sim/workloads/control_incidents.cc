// The incidents that strike the replicas, and what others write to the API server.

#include <fmt/format.h>

#include <optional>
#include <string>
#include <vector>

#include "kube/objects/names.h"
#include "test/sim/workloads/incidents.h"

namespace nlc::sim {

void Incidents::ChangeLeader(const std::string& /*node*/, Duration /*length*/) {
  const Process* leader = facts_.leader();
  if (leader == nullptr) return;
  random_.Percent(50) ? cluster_.StopReplica(leader->name()) : cluster_.KillReplica(leader->name());
  Later(random_.Between(1s, 20s), [this] { site_.StartReplicas(); });
}

void Incidents::StopEveryReplica(const std::string& /*node*/, Duration length) {
  for (const std::string& name : site_.replicas())
    random_.Percent(50) ? cluster_.StopReplica(name) : cluster_.KillReplica(name);
  Later(length, [this] { site_.StartReplicas(); });
}

// The leader dies just as one of its writes to a Node, a Lease or a Pod is stored.
void Incidents::ProvokeRaces() {
  cluster_.network().set_filter([this](const Request& request) {
    if (request.kind > Kind::kPod || !kube::IsWrite(request.verb) || round_is_over() ||
        !random_.Percent(5))
      return 0;
    cluster_.world().In(0s, [this, &sender = facts_.SenderOf(request)] {
      if (sender.running()) cluster_.KillReplica(sender.name());
    });
    Later(random_.Between(1s, 60s), [this] { site_.StartReplicas(); });
    return 0;
  });
}

void Incidents::TroubleApi(const std::string& /*node*/, Duration length) {
  using enum Fault;
  Injection injection{.length = length / 3};
  injection.fault = random_.OneOf({kServerDown, kStoreFrozen, kScatteredErrors, kPartitioned,
                                   kPartitioned, kProcessPaused, kAllWatchesSilent, kWatchesLag});
  if (injection.fault > kStoreReadOnly && random_.Percent(60))
    injection.replica = random_.Pick(site_.replicas());
  cluster_.Inject(injection);
  Later(injection.length, [] {});
}

// One replica or all of them get no CPU, several times in a row.
void Incidents::Stall(const std::string& /*node*/, Duration /*length*/) {
  const std::string replica = random_.Percent(50) ? random_.Pick(site_.replicas()) : "";
  Duration delay = 0s;
  for (int i = random_.Between(1, 4); i > 0; --i) {
    const Duration stall = random_.Between(150ms, 3s);
    // Off the samples' grid, so that a stall can begin in the midst of a try.
    cluster_.world().In(delay + random_.Between(0s, 500ms), [this, stall, replica] {
      cluster_.Inject({Fault::kProcessPaused, stall, replica});
    });
    delay += stall + random_.Between(1s, 3s);
  }
  Later(delay, [] {});
}

// Up to three times, by one or two replicas that do not exist.
void Incidents::Lie(const std::string& node, Duration /*length*/) {
  for (int i = random_.Between(1, 3); i > 0; --i) {
    const std::string liar = random_.OneOf({"x", "y"});
    const bool lost = random_.Percent(75);
    Later(random_.Between(0s, 15s), [this, node, liar, lost] {
      facts_.OnLie(liar, node, lost);
      cluster_.Forge(liar, lost ? "lost" : "answers", node);
    });
  }
}

// Whether or not the machine is off.
void Incidents::Prove(const std::string& node, Duration length) {
  if (facts_.Of(node).proven.on()) return;
  EditNode(node, [](Object& edited) {
    if (!edited.HasTaint(kShutdownTaint, kube::kNoSchedule))
      edited.taints.push_back({kShutdownTaint, "", "NoSchedule"});
  });
  Later(length, [this, node] {
    EditNode(node, [](Object& edited) {
      std::erase_if(edited.taints, [](const Taint& taint) { return taint.key == kShutdownTaint; });
    });
  });
}

// The proof is false, and the replicas that have a connection from before it are then replaced.
void Incidents::RestartDuringVeto(const std::string& node, Duration length) {
  const Duration silence = length + 100s;
  random_.Percent(50) ? FreezeKubelet(node, silence) : CutFromApi(node, silence);
  const Duration proven = random_.Between(1s, 20s);
  Later(proven, [this, node, silence] { Prove(node, silence); });
  Later(proven + random_.Between(8s, 45s),
        [this, node] { StopEveryReplica(node, random_.Between(1s, 10s)); });
}

void Incidents::Pause(const std::string& node, Duration length) {
  AnnotateNodeOrCluster(node, kube::kPauseAnnotation, length);
}

void Incidents::PauseEvictions(const std::string& node, Duration length) {
  AnnotateNodeOrCluster(node, kube::kPauseEvictionsAnnotation, length);
}

void Incidents::RefuseEvictions(const std::string& /*node*/, Duration length) {
  cluster_.Inject({Fault::kBudgetRefuses, length});
  Later(length, [] {});
}

// Whether or not the node has failed. The operator never takes it back.
void Incidents::Evacuate(const std::string& node, Duration /*length*/) {
  EditNode(node, [](Object& edited) {
    edited.annotations.emplace(kube::kEvacuateAnnotation, "it is not coming back");
  });
}

void Incidents::FailAndEvacuate(const std::string& node, Duration length) {
  random_.Percent(50) ? LosePower(node, length + 40s) : CrashKubelet(node, length + 40s);
  Later(random_.Between(40s, 70s), [this, node] { Evacuate(node, 0s); });
}

// An evacuated node comes back, gets new pods and fails again, while the replicas are away or deaf.
void Incidents::FailAgainUnseen(const std::string& node, Duration length) {
  CrashKubelet(node, 105s);
  Later(random_.Between(95s, 104s), [this, node] { Evacuate(node, 0s); });
  Later(100s, [this, node] {
    const Duration away = random_.Between(20s, 90s);
    if (random_.Percent(70)) return StopEveryReplica(node, away);
    cluster_.Inject({Fault::kPartitioned, away, random_.Pick(site_.replicas())});
    Later(away, [] {});
  });
  Later(110s, [this, node, length] {
    site_.ReplacePods();
    CrashKubelet(node, length + 60s);
  });
}

void Incidents::AnnotateNodeOrCluster(const std::string& node, std::string_view key,
                                      Duration length) {
  const auto set = [this, node, key, of_cluster = random_.Percent(40)](bool on) {
    if (of_cluster)
      return cluster_.AnnotateControl(key, on ? std::optional("maintenance") : std::nullopt);
    EditNode(node, [&](Object& edited) {
      edited.annotations.erase(std::string(key));
      if (on) edited.annotations.emplace(key, "maintenance");
    });
  };
  set(true);
  Later(length, [set] { set(false); });
}

}  // namespace nlc::sim
