// A pause is two annotations, on a Node or on the control ConfigMap.

#ifndef NLC_CONTROLLER_PAUSE_H_
#define NLC_CONTROLLER_PAUSE_H_

#include <optional>

#include "controller/action.h"
#include "controller/journal.h"
#include "controller/now.h"
#include "kube/objects/objects.h"
#include "model/snapshot.h"

namespace nlc::controller {

class PauseState {
 public:
  // Whose pause it is.
  struct Subject {
    const kube::Node* node = nullptr;  // null for the cluster
    bool found = false;  // we have only just loaded it, so whatever it says is not news
  };

  void Read(const kube::StringMap& annotations, Subject subject, const Now& now, Journal& journal);
  // Ends a pause whose time has come.
  void Expire(Subject subject, const Now& now, Journal& journal);

  std::optional<model::Pause> in_force() const { return expired_ ? std::nullopt : pause_; }
  // One whose expiry has passed, and which the leader is yet to remove.
  std::optional<model::Pause> voided() const { return expired_ ? pause_ : std::nullopt; }
  bool active() const { return pause_ && !expired_; }
  Instant NextWake(const Now& now) const {
    return until_ && !expired_ ? now.InstantOf(*until_) : kNever;
  }
  // An expiry that has passed would void the next pause, so it goes, and its pause with it.
  void RemoveIfExpired(MapEdit& annotations) const;

 private:
  std::optional<model::Pause> pause_;
  std::optional<WallTime> until_;  // even without a pause
  bool expired_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_PAUSE_H_
