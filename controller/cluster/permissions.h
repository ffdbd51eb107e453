// Which of our writes a managed cluster allows, as server-side dry runs show. Each is taken to be
// allowed until it has been refused for several objects in a row, as a webhook may guard only some.

#ifndef NLC_CONTROLLER_CLUSTER_PERMISSIONS_H_
#define NLC_CONTROLLER_CLUSTER_PERMISSIONS_H_

#include <optional>
#include <string>

#include "controller/action.h"
#include "controller/journal.h"
#include "model/stats.h"

namespace nlc::controller {

class Permissions {
 public:
  using Permission = model::Permission;

  // The permission that is due to be asked for, if no other question is in flight.
  std::optional<Permission> Next(Instant now) const;
  Instant NextWake() const;
  // Picks the object to ask about. It rises with each answer but a yes, so that a refusal is tried
  // on another object, while an object that was allowed is used again.
  size_t turn(Permission permission) const { return answers_[permission].turn; }

  // For when a policy or an evacuation changes whether the permission is needed.
  void AskAgain(Permission permission) { answers_[permission].ask_at = kLongAgo; }
  void OnSent() { in_flight_ = true; }
  void OnOutcome(Permission permission, const Outcome& outcome, Instant now, Journal& journal);
  void OnNothingToAskAbout(Permission permission, Instant now);

  // Empty if it is allowed.
  const std::string& refusal(Permission permission) const { return answers_[permission].refusal; }
  uint64_t changes() const { return changes_; }

 private:
  struct Answer {
    std::string refusal;
    int denials = 0;  // in a row
    size_t turn = 0;
    Instant ask_at = kLongAgo;
  };

  EnumArray<Permission, Answer, model::kPermissionNames.size()> answers_;
  uint64_t changes_ = 0;
  bool in_flight_ = false;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_PERMISSIONS_H_
