// Makes the API server refuse some of a kubelet's writes, while its Lease is still renewed. That
// holds open a state that a real kubelet passes through by chance, or in a few seconds.

#ifndef NLC_TEST_NODES_REFUSAL_H_
#define NLC_TEST_NODES_REFUSAL_H_

#include <string>

#include "test/harness/client.h"
#include "test/nodes/host.h"

namespace nlc::nodes {

// Refuses the kubelet's updates of `resource`, such as "pods/status", from about a second on.
void RefuseKubelet(const harness::Client& admin, const Host& host, const std::string& resource);
void AllowKubelet(const harness::Client& admin, const Host& host);

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_REFUSAL_H_
