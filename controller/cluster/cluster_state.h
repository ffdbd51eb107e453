// The state of everything but the nodes. Planning for a node reads it, and never changes it.

#ifndef NLC_CONTROLLER_CLUSTER_CLUSTER_STATE_H_
#define NLC_CONTROLLER_CLUSTER_CLUSTER_STATE_H_

#include <algorithm>
#include <string>
#include <vector>

#include "controller/cluster/api_health.h"
#include "controller/cluster/caches.h"
#include "controller/cluster/control.h"
#include "controller/cluster/findings.h"
#include "controller/cluster/hold.h"
#include "controller/cluster/hold_question.h"
#include "controller/cluster/neighbours.h"
#include "controller/cluster/permissions.h"
#include "controller/cluster/power_offs.h"
#include "controller/cluster/zones.h"
#include "controller/now.h"
#include "controller/settings.h"

namespace nlc::controller {

struct ClusterState {
  ClusterState(const Settings& flags, const Now& start) : settings(flags), now(start) {}

  bool judging() const { return caches.judging_since() != kNever; }
  bool leading() const { return leading_since != kNever; }
  // Whether the Nodes may lack a write of the previous leader's, as they have not been listed
  // since.
  bool may_lack_handover() const { return leading() && caches.heartbeats_as_of() < leading_since; }
  // When the present silence began, or the next at the earliest.
  Instant SilenceBegan() const {
    return hold.engaged() ? hold.silence_began()
                          : std::max(hold_question.heard_since(), caches.judging_since());
  }

  Settings settings;
  Now now;
  Instant leading_since = kNever;
  bool policy_missing = false;
  std::vector<std::string> ignored_policy;
  ApiHealth api{settings.grace(), now.instant};
  Caches caches{settings.grace()};
  Control control{settings};
  Zones zones{settings};
  HoldQuestion hold_question;
  Hold hold{settings};
  Findings findings{settings};
  model::FindingCounts finding_counts{};  // this replica's, of all nodes
  Neighbours neighbours;
  Permissions permissions;
  PowerOffs power_offs;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_CLUSTER_STATE_H_
