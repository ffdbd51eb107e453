#include "controller/node/attempts.h"

#include <algorithm>
#include <utility>

namespace nlc::controller {
namespace {

std::string_view UidOf(const Task& task) { return task.pod != nullptr ? task.pod->uid() : ""; }

}  // namespace

bool Attempts::Order::operator()(const Task& a, const Task& b) const {
  return std::pair(UidOf(a), a.kind) < std::pair(UidOf(b), b.kind);
}

Attempt* Attempts::Find(const Task& task) {
  const auto it = attempts_.find(task);
  return it == attempts_.end() ? nullptr : &it->second;
}

const Attempt* Attempts::Find(const Task& task) const {
  const auto it = attempts_.find(task);
  return it == attempts_.end() ? nullptr : &it->second;
}

void Attempts::ForgetAllBut(std::vector<Task> wanted) {
  std::ranges::sort(wanted, Order());
  std::erase_if(attempts_, [&](const auto& entry) {
    return !entry.second.in_flight() && !std::ranges::binary_search(wanted, entry.first, Order());
  });
}

const Attempt& Attempts::operator[](const Task& task) const {
  static const auto* const kUntried = new Attempt;
  const Attempt* attempt = Find(task);
  return attempt != nullptr ? *attempt : *kUntried;
}

bool Attempts::InFlightFor(const kube::PodRef& pod) const {
  for (auto it = attempts_.lower_bound({Task::Kind{}, pod});
       it != attempts_.end() && UidOf(it->first) == pod->uid(); ++it) {
    if (it->second.in_flight()) return true;
  }
  return false;
}

std::string_view Attempts::LastError() const {
  for (const auto& [task, attempt] : attempts_) {
    if (attempt.has_failed()) return attempt.error();
  }
  return "";
}

}  // namespace nlc::controller
