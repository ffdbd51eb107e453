// The timings of the decisions, and every fraction of a grace period. There are four grace
// periods, so each has a type of its own.

#ifndef NLC_MODEL_TIMINGS_H_
#define NLC_MODEL_TIMINGS_H_

#include <algorithm>

#include "base/time.h"

namespace nlc::model {

// How often a kubelet renews its Lease, unless it is configured otherwise.
inline constexpr Duration kKubeletPace = 10s;
// A request that takes longer than this, while the server answers others, has trouble of its own.
inline constexpr Duration kHangsAfter = 1s;
inline constexpr Duration kFirstRetry = 50ms;
// Leases and Nodes come by separate watches, so a Lease's event can trail a Node's by this much.
inline constexpr Duration kWatchSkew = 1s;
// Between two passes over all nodes for the HoldQuestion.
inline constexpr Duration kRollCallInterval = 100ms;

// For the other replicas to say that a machine which we have lost answers them.
inline constexpr Duration kObjectionWithin = 1s;
// What a forecast allows probes, from a power loss to two replicas having lost the machine.
inline constexpr Duration kLossFoundWithin = 1500ms;
// When many machines are lost at once, withdrawals wait this long, as a switch may only be
// blinking.
inline constexpr Duration kWideLossAfter = 4s;
// A network plugin restarts in less than this.
inline constexpr Duration kPodNetworkDownAfter = 10s;
// Each heartbeat makes the replicas' reports stale, and they have this long to renew them.
inline constexpr Duration kReportsRenewedWithin = 3s;
// A pod network counts as down for this long while no replica can tell, as when no pod is left.
inline constexpr Duration kPodNetworkDoubtLasts = 10min;
// A blind replica rests for a second between tries that take a second.
inline constexpr Duration kBlindTryEndsWithin = 3s;
inline constexpr Duration kFindingsInterval = 100ms;
// Machines pause for up to 10 s, as in a live migration, so a verdict waits for a longer loss.
inline constexpr Duration kVerdictAfterLoss = 12s;
// A connection that still answers this long after a proof of power-off contradicts the proof.
inline constexpr Duration kProofContradictedAfter = 3s;
// Between dry-run writes that ask for a permission, if it was granted, and otherwise.
inline constexpr Duration kPermissionLasts = 10min;
inline constexpr Duration kRefusalLasts = 1min;
// How long a pod on an Unknown node may wait for its first check, as after a restart.
inline constexpr Duration kFirstCheckWithin = 10s;

// A kubelet that is back has posted its boot ID and its pods' states within this time.
inline constexpr Duration kKubeletReportsWithin = 1min;

// A fence agent is killed after this long.
inline constexpr Duration kAgentTimeLimit = 1min;
// Between the checks of one node's fence agent, and between any two checks.
inline constexpr Duration kAgentCheckInterval = 10min;
inline constexpr Duration kAgentCheckPause = 1s;
// The backoff between questions about a silent node's power, or to an agent with a fault.
inline constexpr Duration kFirstAgentRetry = 1s;
inline constexpr Duration kLongestAgentRetry = 1min;
// An "off" is a proof only for this long, as somebody may switch the machine on.
inline constexpr Duration kAgentAnswerLasts = 3s;
// After a claim: until its call must begin, and until that call can no longer take effect.
inline constexpr Duration kClaimUsableFor = 3s;
inline constexpr Duration kClaimSettlesAfter = 2 * kAgentTimeLimit;

// A node has missed a heartbeat when it has been silent for this long.
constexpr Duration MissedAfter(Duration pace) { return pace + pace / 4; }

// A node's own: that of its pool.
struct NodeGrace {
  // An outage is this long without a heartbeat or a read. A read that takes as long does not count.
  Duration outage_after() const { return period / 4; }
  // Until two intervals between its heartbeats have been measured.
  Duration assumed_pace() const { return std::min(kKubeletPace, period / 2); }
  // How long a consistent read justifies a write. A verdict's allows a few tries.
  Duration read_lifetime() const { return std::min<Duration>(period / 10, 1s); }
  Duration verdict_read_lifetime() const { return std::min<Duration>(period / 5, 3s); }
  // A read that takes longer justifies nothing.
  Duration slowest_read() const { return std::max<Duration>(period / 2, 1s); }
  Duration longest_verdict_retry() const { return period / 10; }
  // Once a node has been silent this long between outages, they put its verdict off no further.
  Duration excused_for() const { return 2 * period; }
  // Between the heartbeats that we ask of a relayed node.
  Duration relay_interval() const { return std::min(kKubeletPace, period / 5); }
  // How long a machine must answer before a probe that was wrong about it counts again.
  Duration distrust_lasts() const { return period; }
  // How long a machine may go on answering before its proof of power-off is void.
  Duration veto_lasts() const { return period; }
  Duration lately() const { return period / 2; }
  // From becoming Unknown, until a new silence no longer includes the node.
  Duration leftover_after() const { return 2 * period; }
  // From becoming Ready, until its kubelet should have undone our marks on its pods.
  Duration pods_restored_within() const { return 2 * period; }

  Duration period;
};

// The shortest that any node has, for what all pools share. For API checks the flag's counts too.
struct ShortestGrace {
  Duration overdue_after() const { return period / 2; }

  // Between API checks: when no heartbeats arrive, and when they do.
  Duration idle_check_interval() const { return period / 10; }
  Duration routine_check_interval() const { return period / 2; }
  // Until a check that hangs is joined by another, in time to avert an outage.
  Duration check_patience() const { return period / 16; }
  // After a check has failed. Retries are quick, so that scattered errors add up to no outage.
  Duration first_check_retry() const { return period / 200; }
  Duration longest_check_retry() const { return period / 100; }
  // Between checks in an outage, and the longest Retry-After that is honoured then.
  Duration outage_check_interval() const { return period / 10; }
  Duration longest_check_retry_after() const { return period / 5; }
  Duration trial_write_interval() const { return period / 10; }

  Duration period;
};

// --built-in-grace-period: that of the controller that we run beside.
struct BuiltInGrace {
  // A node's silence until its first shield. That leaves time for a change of leader.
  Duration shield_after(Duration pace) const {
    return std::clamp(MissedAfter(pace), period / 2, last_moment());
  }
  Duration last_moment() const { return period * 3 / 4; }
  Duration shield_interval() const { return period / 4; }
  // A built-in verdict after a silence outside these bounds shows that the setting is wrong.
  Duration shortest_silence() const { return period * 9 / 10; }
  Duration longest_silence() const { return period * 3 / 2; }
  // Beyond a grace period, until something that is still undone shows that nobody acts.
  Duration idle_after() const { return std::max<Duration>(period, 20s); }

  Duration period;
};

// --node-monitor-grace-period, for what concerns the replica and no one node.
struct FlagGrace {
  Duration longest_retry() const { return period / 5; }
  Duration longest_retry_after() const { return period; }
  // After a deletion, until the pod is read if the watch has not shown it terminating.
  Duration deletion_shown_within() const { return period / 5; }
  // How long the previous leader's writes may still be on their way to us.
  Duration handover() const { return std::min<Duration>(period / 5, 10s); }
  // In a dry run, how far apart our step and the other controller's may be, and still agree.
  Duration comparison_margin() const { return period / 10; }
  // After the last failed write, if nothing shows that etcd takes writes again.
  Duration write_outage_lapses() const { return period; }
  // How long the hold goes on after its condition has ended.
  Duration hold_lingers() const { return period; }
  // Between lists for the same reason.
  Duration relist_interval() const { return period; }

  Duration check_timeout() const { return period / 4; }
  Duration read_timeout() const { return std::clamp<Duration>(period / 2, 3s, 15s); }
  // A write that has not left by then is decided again.
  Duration send_within() const { return period / 4; }
  Duration watch_period() const { return period / 2; }
  // For a watch to catch up with a read. That of Pods lags most under load.
  Duration watch_patience() const { return period / 5; }
  Duration pod_watch_patience() const { return period / 2; }

  Duration period;
};

}  // namespace nlc::model

#endif  // NLC_MODEL_TIMINGS_H_
