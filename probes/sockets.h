// The real Network, on the kernel's sockets and libcurl.

#ifndef NLC_PROBES_SOCKETS_H_
#define NLC_PROBES_SOCKETS_H_

#include <memory>

#include "base/event_loop.h"
#include "probes/network.h"

namespace nlc::probes {

// Raises the soft limit on open files to the hard one, so call it before anything reads that.
std::unique_ptr<Network> MakeSocketNetwork(EventLoop& loop);

}  // namespace nlc::probes

#endif  // NLC_PROBES_SOCKETS_H_
