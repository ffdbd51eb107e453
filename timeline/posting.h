// What the Recorder tells the Ledger.

#ifndef NLC_TIMELINE_POSTING_H_
#define NLC_TIMELINE_POSTING_H_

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
};

struct Posting {
  WallTime time;
  Symbol node;  // empty for the cluster
  std::variant<Happening, Tally> what;
};

// The postings of one update of the snapshots.
struct Postings {
  void Add(const Symbol& node, Happening happening) {
    list.push_back({wall, node, std::move(happening)});
  }
  void Add(const Symbol& node, Tally tally) { list.push_back({wall, node, std::move(tally)}); }
  // For something that is noticed a moment after its time.
  void AddAt(Instant when, const Symbol& node, Happening happening) {
    list.push_back(
        {wall - std::chrono::round<WallTime::duration>(now - when), node, std::move(happening)});
  }

  Instant now;
  WallTime wall;
  bool dry_run = false;
  Duration margin{};            // two controllers that act within this of each other agree
  bool all_left_alone = false;  // by the hold, or a whole pause of the cluster
  std::vector<Posting> list;
};

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_POSTING_H_
