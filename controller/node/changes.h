// The short history that explains how a node got to where it is.

#ifndef NLC_CONTROLLER_NODE_HISTORY_H_
#define NLC_CONTROLLER_NODE_HISTORY_H_

#include <memory>
#include <utility>
#include <vector>

#include "controller/journal.h"
#include "model/snapshot.h"

namespace nlc::controller {

class History {
 public:
  void OnFirstSight(const kube::Node& node, WallTime now);
  void OnChange(const kube::Node& before, const kube::Node& after, WallTime now, Journal& journal);
  void Add(model::Transition transition);
  // Unless the last entry says the same.
  void AddOnce(model::Transition transition) {
    if (entries_->back().detail != transition.detail) Add(std::move(transition));
  }

  // For a snapshot. It will not change.
  const std::shared_ptr<const std::vector<model::Transition>>& Share() const { return entries_; }

 private:
  std::shared_ptr<const std::vector<model::Transition>> entries_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_HISTORY_H_
