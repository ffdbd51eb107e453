// Whether the report's downtime is the time in which no pod of a workload really served.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "kube/objects/names.h"
#include "test/sim/workloads/checks.h"
#include "timeline/format.h"
#include "timeline/queries.h"

namespace nlc::sim {

namespace {

namespace v1 = nodelifecycle::v1;

// By how much the report may differ from what a client saw, at either end of an outage.
constexpr Duration kAccuracy = 3s;
// A replica stores what it has seen within this time.
constexpr Duration kStoredWithin = 12s;
// A replica opens its connection to a machine again this often in an hour, and then stops watching.
constexpr size_t kReopenings = 3;

class Downtime final : public Checks {
 public:
  using Checks::Checks;

  void OnOurWrite(const Change&, const Request&) override {}

  void OnTime() override {
    for (const auto& [name, node] : facts_.nodes()) {
      Boot& boot = boots_[name];
      const std::string& id = facts_.NodeNamed(name).boot_id;
      if (!boot.id.empty() && !id.empty() && id != boot.id) boot.posted = now();
      boot.id = id;
      for (const Stretch& peer : {node.listening, facts_.overall().proxied}) {
        if (peer.until() == now()) hang_ups_[name].push_back(now());
      }
    }
    std::map<std::string, std::vector<ObjectRef>> pods;
    for (const auto& [name, pod] : store_.All(Kind::kPod)) {
      const std::string workload =
          pod->workload.empty() ? "default/Pod/" + name
                                : fmt::format("default/{}/{}", pod->owner_kind, pod->workload);
      samples_.try_emplace(workload);
      if (!pod->deleted && pod->phase != "Failed") pods[workload].push_back(pod);
    }
    for (auto& [workload, samples] : samples_) samples.push_back(SampleOf(pods[workload]));
    const auto is_new = [&](const auto& process) {
      return process->started() > now() - kAccuracy - 1s;
    };
    if (facts_.LedSince() >= now() - kAccuracy || std::ranges::any_of(cluster_.processes(), is_new))
      unsettled_.push_back(now());
  }

  void OnEnd() override {
    v1::Timeline record;
    record.ParseFromString(*facts_.leader()->board().Cluster()->timeline.bytes);
    const v1::GetReportResponse report =
        timeline::Answer(v1::GetReportRequest(), record, cluster_.world().wall()).value();
    std::map<std::string, v1::WorkloadHistory> histories;
    for (const v1::WorkloadHistory& history : report.workloads())
      histories[history.workload()] = history;
    for (const auto& [workload, samples] : samples_)
      Compare(workload, samples, histories[workload]);
  }

 private:
  struct Sample {
    Instant time;
    bool served = false;         // a pod that serves is in its Services
    bool is_misleading = false;  // such a pod may look dead from where the replicas are
    bool is_obscure =
        false;  // a probe may be shown wrong, which casts doubt on what it found before
    bool is_evident = false;  // none does, and the replicas can see that a node is the reason
  };

  struct Boot {
    std::string id;
    Instant posted = kLongAgo;  // in the place of another
  };

  Sample SampleOf(const std::vector<ObjectRef>& pods) const {
    Sample sample{.time = now(), .is_evident = !pods.empty()};
    for (const ObjectRef& pod : pods) {
      const NodeFacts& node = facts_.Of(pod->node);
      const PodFacts& facts = facts_.OfPod(*pod);
      const bool serves = IsReady(*pod) && facts.serving.on() && !node.pod_network_down.on();
      sample.served |= serves;
      sample.is_obscure |= node.obscure.on();
      sample.is_misleading |= serves && Misleads(*pod);
      const bool is_marked =
          HasOurMark(*pod) && node.mute.on() && !node.deleted.AtAnyTimeSince(truth_.StoredAt(*pod));
      sample.is_evident &= is_marked || (IsReady(*pod) && IsPlainlyGone(pod->node));
    }
    return sample;
  }

  bool Misleads(const Object& pod) const {
    const NodeFacts& node = facts_.Of(pod.node);
    // What the kubelet says next corrects a wrong belief.
    const Instant since = std::min(truth_.LastHeard(NodeOf(pod), now()), now() - 15s);
    // A real kubelet starts no pod after a reboot without writing its status. This one may.
    if (node.off.AtAnyTimeSince(truth_.StoredAt(pod))) return true;
    // Nor does it make a pod ready before it is heard, which looks like a pod of the previous boot.
    const Instant posted = boots_.at(pod.node).posted;
    if (truth_.StoredAt(pod) < posted && posted > since - 1min) return true;
    // A pause that ends with the kubelet's port closed looks like a reboot.
    if (node.gone.AtAnyTimeSince(since) && !node.listening.EverSince(node.gone.began()))
      return true;
    // So does a machine that a replica lost, if that replica still cannot reach the pod. A kubelet
    // may take a minute to report a reboot.
    for (const auto& [replica, path] : facts_.OfPod(pod).paths) {
      if (!path.passes.on() && node.paths.at(replica).is_dark.AtAnyTimeSince(since - 1min))
        return true;
    }
    return node.obscure.AtAnyTimeSince(since) || node.proven.AtAnyTimeSince(since) ||
           node.deleted.AtAnyTimeSince(since) || node.pod_network_down.AtAnyTimeSince(since) ||
           facts_.OfPod(pod).hidden.AtAnyTimeSince(since) ||
           facts_.overall().proxied.AtAnyTimeSince(since);
  }

  // Its machine alone is off or paused, and two replicas on other machines have seen it go.
  bool IsPlainlyGone(const std::string& name) const {
    const NodeFacts& node = facts_.Of(name);
    const Instant went = node.gone.began();
    if (!settings_.probe_nodes || !node.gone.on() || node.deleted.AtAnyTimeSince(went - 5s) ||
        !facts_.WasInPlainView(name, went) || !facts_.IsOnlySuspect(name, went - 5s) ||
        facts_.overall().lossy.AtAnyTimeSince(went - 35s) || node.gone.previous_end() > went - 35s)
      return false;
    if (const auto times = hang_ups_.find(name); times != hang_ups_.end() &&
                                                 times->second.size() > kReopenings &&
                                                 times->second[kReopenings] < went)
      return false;
    std::set<std::string> places;
    for (const auto& process : cluster_.processes()) {
      if (process->running() && !process->paused() && process->started() < went - 5s &&
          HasWitness(*process, went))
        places.insert(process->place().node.empty() ? process->name() : process->place().node);
    }
    return places.size() >= 2;
  }

  // Unless another worker's port answers it, a replica cannot tell a loss from its own blindness.
  bool HasWitness(const Process& replica, Instant since) const {
    return std::ranges::any_of(store_.All(Kind::kNode), [&](const auto& entry) {
      const auto& [name, node] = entry;
      return name != replica.place().node && !node->labels.contains(kube::kControlPlaneLabel) &&
             !facts_.Of(name).paths.at(replica.name()).port_is_silent.AtAnyTimeSince(since);
    });
  }

  Instant InstantOf(const google::protobuf::Timestamp& time) const {
    return now() - (cluster_.world().wall() - timeline::FromMessage(time));
  }

  bool IsReportedDown(Instant time, const v1::WorkloadHistory& history) const {
    return std::any_of(
        history.periods().begin(), history.periods().end(), [&](const v1::Period& period) {
          return period.state() == v1::Period::DOWN && InstantOf(period.start_time()) <= time &&
                 (!period.has_end_time() || time + kSampleInterval < InstantOf(period.end_time()));
        });
  }

  void Fail(Check check, std::string_view what, Instant time, const std::string& workload,
            const v1::WorkloadHistory& history) const {
    std::string text = fmt::format("{} {} at {}: ", workload, what, Clock(time));
    for (const v1::Period& period : history.periods()) {
      text += fmt::format("{} from {} to {}; ", v1::Period::State_Name(period.state()),
                          Clock(InstantOf(period.start_time())),
                          Clock(period.has_end_time() ? InstantOf(period.end_time()) : now()));
    }
    throw Violation(check, text);
  }

  // Whether a leader that could see the cluster ran from `from` until it had stored what it saw at
  // `to`.
  bool WasWatched(Instant from, Instant to) const {
    const auto next = std::ranges::lower_bound(unsettled_, from);
    return next == unsettled_.end() || *next > to + kStoredWithin;
  }

  void Compare(const std::string& workload, const std::vector<Sample>& samples,
               const v1::WorkloadHistory& history) const {
    constexpr auto kMargin = static_cast<size_t>(kAccuracy / kSampleInterval);
    Instant last_served = kStart;
    Instant last_obscure = kLongAgo;
    size_t next = 0;  // the first sample from now on at which it serves
    for (size_t i = kMargin; i + kMargin < samples.size(); ++i) {
      const std::span<const Sample> around =
          std::span(samples).subspan(i - kMargin, 2 * kMargin + 1);
      const Instant time = samples[i].time;
      if (samples[i].served) last_served = time;
      for (; next < i || (next + 1 < samples.size() && !samples[next].served); ++next) {
        if (samples[next].is_obscure) last_obscure = samples[next].time;
      }
      // A path that is cut as the machine comes back looks as if it had been at fault all along.
      if (samples[next].is_obscure) last_obscure = samples[next].time;
      const bool is_reported = IsReportedDown(time, history);
      if (is_reported && !coverage_.Excuses("false-downtime",
                                            std::ranges::any_of(around, &Sample::is_misleading) ||
                                                !WasWatched(time - 15s, time))) {
        if (!coverage_.Judge("false-downtime", !std::ranges::all_of(around, &Sample::served)))
          Fail("false-downtime", "is reported down", time, workload, history);
      }
      if (std::ranges::all_of(around, &Sample::is_evident) &&
          !coverage_.Excuses("missed-downtime", last_obscure >= time ||
                                                    !WasWatched(last_served, samples[next].time))) {
        // The samples cannot judge a break that is shorter than the time between two of them.
        const bool is_brief_break = IsReportedDown(samples[i - 1].time, history) &&
                                    IsReportedDown(samples[i + 1].time, history);
        if (!coverage_.Judge("missed-downtime", is_reported || is_brief_break))
          Fail("missed-downtime", "is not reported down", time, workload, history);
      }
    }
  }

  std::map<std::string, std::vector<Sample>> samples_;    // by workload
  std::map<std::string, std::vector<Instant>> hang_ups_;  // by node, of its kubelet or a proxy
  std::map<std::string, Boot> boots_;                     // by node
  std::vector<Instant> unsettled_;  // times without a leader that had a good view
};

}  // namespace

std::unique_ptr<Checks> CheckDowntime(const Scene& scene) {
  return std::make_unique<Downtime>(scene);
}

}  // namespace nlc::sim
