// A pause is two annotations, on a Node or on the control ConfigMap.

#ifndef NLC_CONTROLLER_PAUSE_H_
#define NLC_CONTROLLER_PAUSE_H_

#include <optional>
#include <string_view>

#include "controller/journal.h"
#include "controller/now.h"
#include "controller/snapshot.h"
#include "kube/objects.h"

namespace nlc::controller {

// Brings `pause` into line with the annotations of `subject`, and notes any change.
void ReadPause(const kube::StringMap& annotations, std::string_view subject, const Now& now,
               Journal& journal, std::optional<Pause>& pause);

// kLongAgo if there is no pause, and kNever if it has no expiry.
Instant PauseEnds(const std::optional<Pause>& pause, const Now& now);

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_PAUSE_H_
