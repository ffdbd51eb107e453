#ifndef NLC_CONTROLLER_SETTINGS_H_
#define NLC_CONTROLLER_SETTINGS_H_

#include <cstdint>

#include "base/interned.h"
#include "base/time.h"
#include "model/timings.h"

namespace nlc::controller {

enum class Mode : uint8_t { kAlone, kCompanion };

// What the flags tell the decisions. docs/reference/flags.md describes each.
struct Settings {
  model::FlagGrace grace() const { return {grace_period}; }
  model::BuiltInGrace built_in_grace() const { return {built_in_grace_period}; }
  bool companion() const { return mode == Mode::kCompanion; }
  // A companion's forecast takes the built-in controller's steps itself.
  bool leaves_steps_to_built_in() const { return companion() && !forecast; }
  bool exchanges_findings() const { return probe_nodes && !dry_run && !forecast; }

  Duration grace_period = 50s;
  Duration startup_grace_period = 1min;

  double eviction_rate = 0.1;
  double secondary_eviction_rate = 0.01;
  int large_zone_size = 50;
  float unhealthy_zone_threshold = 0.55F;

  bool hold = true;
  double hold_threshold = 0.8;
  Duration hold_time_limit = 15min;

  bool repair_pod_readiness = true;
  bool dry_run = false;
  bool forecast = false;  // this is a copy that is being run forward
  Mode mode = Mode::kAlone;
  Duration built_in_grace_period = 40s;
  bool probe_nodes = false;
  Symbol identity;  // of this replica
  Symbol site;      // the node that it runs on

  // The time that the request budget needs for one request. A read must stay usable for long
  // enough that the write which it allows can follow it.
  Duration request_interval{};
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_SETTINGS_H_
