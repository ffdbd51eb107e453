#ifndef NLC_METRICS_ROSTER_H_
#define NLC_METRICS_ROSTER_H_

#include <cstddef>
#include <vector>

#include "base/shedding.h"

namespace nlc::metrics {

// Open sockets, in the order in which they last made progress. A new connection displaces the one
// that has been idle longest, so slow clients cannot block the kubelet's health checks. Not
// thread-safe.
class Roster {
 public:
  explicit Roster(ShedReason reason) : reason_(reason) {}

  // Disconnects others until there are at most `places`. Their owner still has to close them.
  void Admit(int socket, size_t places);
  void NoteProgress(int socket);
  // Call it before the socket is closed.
  void Remove(int socket) { std::erase(sockets_, socket); }

 private:
  ShedReason reason_;
  std::vector<int> sockets_;
};

}  // namespace nlc::metrics

#endif  // NLC_METRICS_ROSTER_H_
