// Running counts for each zone, the states and rates that follow from them, and whose turn it is
// for a NoExecute taint. An update costs only as much as the zones that changed.

#ifndef NLC_CONTROLLER_CLUSTER_ZONES_H_
#define NLC_CONTROLLER_CLUSTER_ZONES_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "controller/cluster/hold.h"
#include "controller/journal.h"
#include "controller/settings.h"
#include "controller/time_queue.h"
#include "model/snapshot.h"

namespace nlc::controller {

struct NodeRecord;

// What one node adds to its zone, or what a zone adds up to.
struct Tally {
  int nodes = 0;
  int waiting = 0;

  // Without the nodes that are labelled exclude-disruption.
  int counted = 0;
  int not_ready = 0;
  int ready_but_overdue = 0;

  // For the hold, and so without the nodes that are left over from an earlier silence.
  int silent = 0;
  int workers = 0;
  int silent_workers = 0;

  void Add(const Tally& other, int sign);
  bool operator==(const Tally&) const = default;
};

struct Zone {
  // When its bucket of one token is full.
  Instant NextTurn() const;

  std::string name;  // upstream's key
  Symbol key;        // the same
  Symbol region_label;
  Symbol zone_label;
  Tally tally;

  ZoneState state = ZoneState::kNormal;
  bool looking_ahead = false;
  // The rate is chosen again only when one of these changes.
  std::optional<std::pair<ZoneState, bool /* all zones down */>> rate_basis;
  bool rate_is_outdated = false;
  bool braking = false;
  double rate = 0;
  Instant token_spent = kLongAgo;

  TimeQueue<NodeRecord> line;  // waiting nodes that nothing else holds back
  Instant next_release = kLongAgo;
  uint64_t taints_added = 0;
  bool changed = false;
};

class Zones {
 public:
  Zones(const Settings& settings, Journal& journal) : settings_(settings), journal_(journal) {}

  Zone& Of(const kube::Node& node);
  Zone* Find(const Symbol& key);

  // Replaces what one node adds to a zone.
  void Recount(Zone& zone, const Tally& before, const Tally& after);
  // Says that the zone's line, or its turn, has changed.
  void Touch(Zone& zone);
  // Takes the zone's token, whichever replica added the taint and whenever it did.
  void SpendToken(Zone& zone, Instant when);
  // The next time at which a node of this zone may resume evictions after a pause.
  Instant TakeRelease(Zone& zone, Instant now) const;

  // Brings the changed zones up to date.
  void Update(Instant now);

  // The zone whose first node may be tainted soonest, and when.
  const TimeQueue<Zone>& turns() const { return turns_; }
  bool all_down() const { return all_down_; }  // as of the last Update
  Silence silence() const;
  std::vector<ZoneSnapshot> snapshot() const;

 private:
  // Numbers of zones.
  struct Totals {
    int counted = 0;
    int down = 0;
    int down_soon = 0;  // if their overdue nodes fail
    int with_workers = 0;
    int silent = 0;
  };

  ZoneState StateOf(int counted, int not_ready) const;
  double RateFor(const Zone& zone) const;
  void AddToTotals(const Tally& zone, int sign);
  void NoteBrake(Zone& zone);
  void UpdateZone(Zone& zone, Instant now);

  const Settings& settings_;
  Journal& journal_;
  std::map<std::string, Zone> zones_;
  std::vector<Zone*> changed_;
  TimeQueue<Zone> turns_;
  Tally cluster_;
  Totals totals_;
  bool all_down_ = false;
  bool all_down_soon_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_ZONES_H_
