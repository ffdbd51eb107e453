#ifndef NLC_ELECTION_ELECTION_SETTINGS_H_
#define NLC_ELECTION_ELECTION_SETTINGS_H_

#include <string>

#include "base/time.h"

namespace nlc::election {

// The --leader-elect flags. The control ConfigMap has the same namespace and name as the Lease,
// with or without an election.
struct ElectionSettings {
  bool enabled = true;
  std::string name_space;  // if empty: the pod's own, else kube-system
  std::string name = "node-lifecycle-controller";
  Duration lease_duration = 15s;
  Duration renew_deadline = 10s;
  Duration retry_period = 2s;
};

}  // namespace nlc::election

#endif  // NLC_ELECTION_ELECTION_SETTINGS_H_
