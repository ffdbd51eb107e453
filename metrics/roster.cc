#include "metrics/roster.h"

#include "base/listener.h"

namespace nlc::metrics {

void Roster::Admit(int socket, size_t places) {
  Remove(socket);
  sockets_.push_back(socket);
  while (sockets_.size() > places) {
    Disconnect(sockets_.front());
    sockets_.erase(sockets_.begin());
    NoteShed(reason_);
  }
}

void Roster::NoteProgress(int socket) {
  if (std::erase(sockets_, socket) > 0) sockets_.push_back(socket);
}

}  // namespace nlc::metrics
