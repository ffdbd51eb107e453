// Running counts for each zone, the states and rates that follow from them, and whose turn it is
// for a NoExecute taint. It owns each zone's token and release slots. An update costs only as much
// as the zones that changed.

#ifndef NLC_CONTROLLER_CLUSTER_ZONES_H_
#define NLC_CONTROLLER_CLUSTER_ZONES_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "controller/action.h"
#include "controller/cluster/hold.h"
#include "controller/journal.h"
#include "controller/settings.h"
#include "controller/time_queue.h"
#include "model/snapshot.h"

namespace nlc::controller {

// What one node adds to its zone, or what a zone adds up to.
struct Tally {
  int nodes = 0;
  int waiting = 0;

  int shielded = 0;
  int unattended = 0;  // by the controller that should act on them
  // Without the nodes that are labelled exclude-disruption.
  int counted = 0;
  int not_ready = 0;
  int ready_but_overdue = 0;

  // For the hold, and so without the nodes that are left over from an earlier silence.
  int silent = 0;
  int workers = 0;
  int silent_workers = 0;
  int lost_workers = 0;         // whose machine is lost or in doubt, and that are not yet Unknown
  int surely_lost_workers = 0;  // the same, without those in doubt

  void Add(const Tally& other, int sign);
  bool operator==(const Tally&) const = default;
};

// One node's part in its zone. By default it has none.
struct Membership {
  Symbol zone;
  Tally tally;
  Instant queued_at = kNever;  // if nothing else holds back its NoExecute taint
  bool busy = false;           // it keeps its place, but has a request in flight

  bool operator==(const Membership&) const = default;
};

class Zones {
 public:
  explicit Zones(const Settings& settings) : settings_(settings) {}

  // Returns the key of the node's zone.
  Symbol Register(const kube::Node& node);
  void OnMembership(const Symbol& node, const Membership& before, const Membership& after);
  // Brings the zones that have changed up to date.
  void Update(Instant now, Journal& journal);

  Token TakeToken(const Symbol& zone, Instant now);
  void OnOutcome(const Token& token, const EditNode& edit, const Outcome& outcome);
  // A taint of ours has appeared, whichever replica added it.
  void OnTainted(const Symbol& zone, Instant when);
  // One node's backlog of evictions begins to go.
  void TakeRelease(const Symbol& zone, Instant now);

  // When the next turn of any zone is, and whose. next_in_turn() needs a next_turn() before kNever.
  Instant next_turn() const { return turns_.first_time(); }
  const Symbol& next_in_turn() const { return zones_.at(turns_.first()).queue.first(); }
  Instant next_release(const Symbol& zone) const { return zones_.at(zone).next_release; }
  bool all_down() const { return all_down_; }  // as of the last Update
  const Tally& total() const { return cluster_; }
  MassSilence silence() const;
  // Whether the hold's share of every zone's workers is silent, however few they are.
  bool share_is_silent() const {
    return totals_.with_workers > 0 && totals_.silent == totals_.with_workers;
  }
  bool too_many_to_withdraw() const { return IsWideLoss(cluster_.lost_workers); }
  // When too many were last surely lost. The machines behind one switch return one by one.
  Instant wide_loss_seen_at() const { return wide_loss_seen_at_; }
  std::vector<model::ZoneSnapshot> snapshot() const;

 private:
  struct Zone {
    // When its bucket of one token is full.
    Instant NextTurn() const;

    Symbol key;  // upstream's
    Symbol region_label;
    Symbol zone_label;
    Tally tally;

    model::ZoneState state = model::ZoneState::kNormal;
    bool looking_ahead = false;
    // The rate is chosen again only when one of these changes.
    std::optional<std::pair<model::ZoneState, bool /* all zones down */>> rate_basis;
    bool rate_is_outdated = false;
    bool braking = false;
    double rate = 0;
    Instant token_taken = kLongAgo;

    TimeQueue queue;
    absl::flat_hash_set<Symbol> busy;  // of those in the queue
    Instant next_release = kLongAgo;
    uint64_t taints_added = 0;
    bool changed = false;
  };

  // Numbers of zones.
  struct Totals {
    int counted = 0;
    int down = 0;
    int down_soon = 0;  // if their overdue nodes fail
    int with_workers = 0;
    int silent = 0;
  };

  // Marks the zone for the next Update.
  Zone& Change(const Symbol& key);
  void Count(const Symbol& node, const Membership& membership, int sign);
  void AddToTotals(const Tally& zone, int sign);
  bool IsWideLoss(int lost) const { return lost > std::max(1, cluster_.workers / 10); }
  void UpdateZone(Zone& zone, Instant now, Journal& journal);
  void NoteBrake(Zone& zone, Journal& journal) const;
  model::ZoneState StateOf(int counted, int not_ready) const;
  double RateFor(const Zone& zone) const;

  Settings settings_;
  std::map<Symbol, Zone, std::less<std::string_view>> zones_;
  std::vector<Symbol> changed_;
  TimeQueue turns_;
  Tally cluster_;
  Totals totals_;
  Instant wide_loss_seen_at_ = kLongAgo;
  bool all_down_ = false;
  bool all_down_soon_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_ZONES_H_
