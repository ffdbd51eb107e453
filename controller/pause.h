// A pause is two annotations, on a Node or on the control ConfigMap. Each of those can have two
// pauses: of everything, and of evictions alone.

#ifndef NLC_CONTROLLER_PAUSE_H_
#define NLC_CONTROLLER_PAUSE_H_

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "controller/action.h"
#include "controller/journal.h"
#include "controller/now.h"
#include "kube/objects/names.h"
#include "kube/objects/objects.h"
#include "model/snapshot.h"

namespace nlc::controller {

class PauseState {
 public:
  // Whose pause it is.
  struct Subject {
    kube::NodeRef node;  // null for the cluster
    bool found = false;  // this is the object's first list, so its pause is no new fact
  };

  explicit PauseState(bool evictions_only) : evictions_only_(evictions_only) {}

  void Read(const kube::StringMap& annotations, const Subject& subject, const Now& now,
            Journal& journal);
  // Ends a pause whose time has come.
  void Expire(const Subject& subject, const Now& now, Journal& journal);

  std::optional<model::Pause> in_force() const { return expired_ ? std::nullopt : pause_; }
  // A pause whose expiry has passed, and which the leader is yet to remove.
  std::optional<model::Pause> voided() const { return expired_ ? pause_ : std::nullopt; }
  bool active() const { return pause_ && !expired_; }
  Instant NextWake(const Now& now) const {
    return until_ && !expired_ ? now.InstantOf(*until_) : kNever;
  }
  // Removes an expired pause and its expiry, which would otherwise void the next pause.
  void RemoveIfExpired(MapEdit& annotations) const;

 private:
  std::string_view reason_key() const {
    return evictions_only_ ? kube::kPauseEvictionsAnnotation : kube::kPauseAnnotation;
  }
  std::string_view expiry_key() const {
    return evictions_only_ ? kube::kPauseEvictionsUntilAnnotation : kube::kPauseUntilAnnotation;
  }
  std::string NameOf(const Subject& subject) const;

  std::optional<model::Pause> pause_;
  std::optional<WallTime> until_;  // even without a pause
  bool expired_ = false;
  bool evictions_only_;
};

class Pauses {
 public:
  void Read(const kube::StringMap& annotations, const PauseState::Subject& subject, const Now& now,
            Journal& journal) {
    everything_.Read(annotations, subject, now, journal);
    evictions_.Read(annotations, subject, now, journal);
  }
  void Expire(const PauseState::Subject& subject, const Now& now, Journal& journal) {
    everything_.Expire(subject, now, journal);
    evictions_.Expire(subject, now, journal);
  }

  bool stops_everything() const { return everything_.active(); }
  bool stops_evictions() const { return everything_.active() || evictions_.active(); }
  // If both pauses qualify, these return the pause of everything.
  std::optional<model::Pause> in_force() const {
    return (everything_.active() ? everything_ : evictions_).in_force();
  }
  std::optional<model::Pause> voided() const {
    return (everything_.voided() ? everything_ : evictions_).voided();
  }
  Instant NextWake(const Now& now) const {
    return std::min(everything_.NextWake(now), evictions_.NextWake(now));
  }
  void RemoveIfExpired(MapEdit& annotations) const {
    everything_.RemoveIfExpired(annotations);
    evictions_.RemoveIfExpired(annotations);
  }

 private:
  PauseState everything_{/*evictions_only=*/false};
  PauseState evictions_{/*evictions_only=*/true};
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_PAUSE_H_
