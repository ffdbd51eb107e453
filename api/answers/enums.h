// The API's names for the controller's values. The compiler finds a value that has none.

#ifndef NLC_API_ANSWERS_ENUMS_H_
#define NLC_API_ANSWERS_ENUMS_H_

#include "model/snapshot.h"
#include "nodelifecycle/v1/resources.pb.h"

namespace nlc::api {

namespace v1 = nodelifecycle::v1;

// clang-format off
constexpr v1::Action::Type ToApi(model::Step value) {
  using enum model::Step;
  switch (value) {
    case kMarkUnknown:    return v1::Action::MARK_UNKNOWN;
    case kUpdateNode:     return v1::Action::UPDATE_NODE;
    case kTaint:          return v1::Action::TAINT;
    case kFence:          return v1::Action::FENCE;
    case kUnfence:        return v1::Action::UNFENCE;
    case kEndRecovery:    return v1::Action::END_RECOVERY;
    case kMarkPods:       return v1::Action::MARK_PODS;
    case kEvictPods:      return v1::Action::EVICT_PODS;
    case kRepairPods:     return v1::Action::REPAIR_PODS;
    case kWithdrawPods:   return v1::Action::WITHDRAW_PODS;
    case kUndoWithdrawal: return v1::Action::UNDO_WITHDRAWAL;
    case kMarkPodsFirst:  return v1::Action::MARK_PODS_FIRST;
    case kShield:         return v1::Action::SHIELD;
    case kRemovePods:     return v1::Action::REMOVE_PODS;
    case kMarkPodNetwork: return v1::Action::MARK_POD_NETWORK;
    case kCheckPower:     return v1::Action::CHECK_POWER;
    case kPowerOff:       return v1::Action::POWER_OFF;
  }
  return {};
}

constexpr v1::Action::Obstacle ToApi(model::Obstacle value) {
  using enum model::Obstacle;
  switch (value) {
    case kNone:               return v1::Action::OBSTACLE_UNSPECIFIED;
    case kLoading:            return v1::Action::LOADING;
    case kOutage:             return v1::Action::OUTAGE;
    case kFreshGrace:         return v1::Action::FRESH_GRACE;
    case kHold:               return v1::Action::HOLD;
    case kClusterPause:       return v1::Action::CLUSTER_PAUSE;
    case kNodePause:          return v1::Action::NODE_PAUSE;
    case kResumePacing:       return v1::Action::RESUME_PACING;
    case kPolicyMissing:      return v1::Action::POLICY_MISSING;
    case kPolicyNever:        return v1::Action::POLICY_NEVER;
    case kAllZonesDown:       return v1::Action::ALL_ZONES_DOWN;
    case kZoneQueue:          return v1::Action::ZONE_QUEUE;
    case kDisruptionBudget:   return v1::Action::DISRUPTION_BUDGET;
    case kOldPods:            return v1::Action::OLD_PODS;
    case kRequestFails:       return v1::Action::REQUEST_FAILS;
    case kHoldInQuestion:     return v1::Action::HOLD_IN_QUESTION;
    case kManyLost:           return v1::Action::MANY_LOST;
    case kLastReadyPod:       return v1::Action::LAST_READY_POD;
    case kOrdinaryGrace:      return v1::Action::ORDINARY_GRACE;
    case kPassesCheck:        return v1::Action::PASSES_CHECK;
    case kBeingChecked:       return v1::Action::BEING_CHECKED;
    case kMachineAnswers:     return v1::Action::MACHINE_ANSWERS;
    case kBuiltIn:            return v1::Action::BUILT_IN;
    case kPodsFirst:          return v1::Action::PODS_FIRST;
    case kNotPermitted:       return v1::Action::NOT_PERMITTED;
    case kNotInterchangeable: return v1::Action::NOT_INTERCHANGEABLE;
    case kHalfOfWorkload:     return v1::Action::HALF_OF_WORKLOAD;
    case kPatientPool:        return v1::Action::PATIENT_POOL;
    case kPersistentVolume:   return v1::Action::PERSISTENT_VOLUME;
    case kNoProof:            return v1::Action::NO_PROOF;
    case kAgentFault:         return v1::Action::AGENT_FAULT;
    case kProtected:          return v1::Action::PROTECTED;
    case kMayServe:           return v1::Action::MAY_SERVE;
    case kPoolLimit:          return v1::Action::POOL_LIMIT;
  }
  return {};
}

constexpr v1::Sighting::Finding ToApi(model::Finding value) {
  using enum model::Finding;
  switch (value) {
    case kAnswers:          return v1::Sighting::ANSWERS;
    case kLost:             return v1::Sighting::LOST;
    case kNotYetTried:      return v1::Sighting::NOT_YET_TRIED;
    case kNoAddress:        return v1::Sighting::WITHOUT_ADDRESS;
    case kForbiddenAddress: return v1::Sighting::FORBIDDEN_ADDRESS;
    case kNeverAnswered:    return v1::Sighting::NEVER_ANSWERED;
    case kBlind:            return v1::Sighting::BLIND;
    case kProxy:            return v1::Sighting::PROXY;
    case kNoRoom:           return v1::Sighting::NO_ROOM;
    case kHangsUp:          return v1::Sighting::HANGS_UP;
    case kSharedAddress:    return v1::Sighting::SHARED_ADDRESS;
    case kPathAtFault:      return v1::Sighting::PATH_AT_FAULT;
    case kSilentSinceStart: return v1::Sighting::SILENT_SINCE_START;
  }
  return {};
}

constexpr v1::HeartbeatStatus::Source ToApi(leases::Source value) {
  using enum leases::Source;
  switch (value) {
    case kFirstSight: return v1::HeartbeatStatus::FIRST_SIGHT;
    case kLease:      return v1::HeartbeatStatus::LEASE;
    case kStatus:     return v1::HeartbeatStatus::STATUS;
  }
  return {};
}

constexpr v1::Zone::State ToApi(model::ZoneState value) {
  using enum model::ZoneState;
  switch (value) {
    case kNormal:            return v1::Zone::NORMAL;
    case kPartialDisruption: return v1::Zone::PARTIAL_DISRUPTION;
    case kFullDisruption:    return v1::Zone::FULL_DISRUPTION;
  }
  return {};
}
// clang-format on

}  // namespace nlc::api

#endif  // NLC_API_ANSWERS_ENUMS_H_
