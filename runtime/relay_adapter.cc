#include "runtime/relay_adapter.h"

#include <utility>

namespace nlc::runtime {

void RelayAdapter::Relay(kube::NodeRef node, Done done) {
  // So many pile up only if the loop stands still. That is an outage, which excuses every node.
  if (++posted_ > LeaseRelay::kMostCalls) {
    --posted_;
    done(absl::UnavailableError("the controller is not responding"));
    return;
  }
  loop_.Post([this, node = std::move(node), done = std::move(done)] {
    --posted_;
    relay_.Relay(node, done);
  });
}

}  // namespace nlc::runtime
