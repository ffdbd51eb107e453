// What the Recorder tells the Ledger.

#ifndef NLC_TIMELINE_POSTING_H_
#define NLC_TIMELINE_POSTING_H_

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/interned.h"
#include "base/time.h"
#include "nodelifecycle/v1/incidents.pb.h"

namespace nlc::timeline {

namespace v1 = nodelifecycle::v1;
using Entry = v1::TimelineEntry;

// Between two looks at the plans of a node that is in trouble.
inline constexpr Duration kFollowInterval = 500ms;

inline bool BeginsAFailure(Entry::Type type) {
  return type == Entry::MACHINE_LOST || type == Entry::NODE_SILENT || type == Entry::VERDICT ||
         type == Entry::NODE_NOT_READY || type == Entry::POD_NETWORK_DOWN;
}

// It happened to the cluster, to one node, or to one pod of `workload`.
struct Happening {
  Entry::Type type;
  Entry::Actor actor = Entry::ACTOR_UNSPECIFIED;
  std::string reason;
  std::string taint;
  Symbol workload;
};

// What is to be added to one Impact.
struct Tally {
  v1::Impact::Type type;
  Symbol workload;
  int pods = 0;
  int open = 0;
  Duration time{};
  uint32_t pod_hash = 0;  // if `pods` is not 0
};

// A workload has fared like this since then, whatever was posted of that time before.
struct Turn {
  Symbol workload;
  v1::Period::State state;
  WallTime since;
};

struct Posting {
  WallTime time;
  Symbol node;  // empty for the cluster, and for a Turn whose node is not known
  std::variant<Happening, Tally, Turn> what;
  bool planned = false;  // the node is drained
};

// The postings of one update of the snapshots.
struct Postings {
  template <typename What>
  void Add(const Symbol& node, What what) {
    list.push_back({wall, node, std::move(what), planned});
  }
  // For something that is noticed a moment after its time.
  void AddAt(Instant when, const Symbol& node, Happening happening) {
    list.push_back({WallTimeOf(when), node, std::move(happening), planned});
  }
  WallTime WallTimeOf(Instant when) const {
    return wall - std::chrono::round<WallTime::duration>(now - when);
  }

  Instant now;
  WallTime wall;
  bool dry_run = false;
  Duration margin{};  // two controllers that act within this of each other agree
  Duration upstreams_grace{};
  bool all_left_alone = false;  // by the hold, or a whole pause of the cluster
  bool planned = false;         // of the node that is being looked at
  std::vector<Posting> list;
};

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_POSTING_H_
