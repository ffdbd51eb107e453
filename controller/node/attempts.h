// How each piece of a node's work is getting on. A node that needs nothing has no entries.

#ifndef NLC_CONTROLLER_NODE_ATTEMPTS_H_
#define NLC_CONTROLLER_NODE_ATTEMPTS_H_

#include <map>
#include <string_view>
#include <vector>

#include "controller/action.h"
#include "controller/attempt.h"

namespace nlc::controller {

class Attempts {
 public:
  // Adds an entry if there is none.
  Attempt& Open(const Task& task) { return attempts_[task]; }
  // Null if there is none.
  Attempt* Find(const Task& task);
  const Attempt* Find(const Task& task) const;
  void Forget(const Task& task) { attempts_.erase(task); }
  // Work that is not wanted now starts with a clean slate on its next occasion.
  void ForgetAllBut(std::vector<Task> wanted);

  // A clean slate if there is no entry.
  const Attempt& operator[](const Task& task) const;
  bool InFlightFor(const kube::PodRef& pod) const;
  // Of the node's own work if any has failed, or else of a pod's. Empty if there is none.
  std::string_view LastError() const;

 private:
  // The node's own tasks first, and each pod's together.
  struct Order {
    bool operator()(const Task& a, const Task& b) const;
  };

  std::map<Task, Attempt, Order> attempts_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_NODE_ATTEMPTS_H_
