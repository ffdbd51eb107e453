// A workload: a Deployment or StatefulSet behind a Service, whose pods answer HTTP with their
// node's name.

#ifndef NLC_TEST_NODES_WEB_SERVICE_H_
#define NLC_TEST_NODES_WEB_SERVICE_H_

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "test/harness/client.h"
#include "test/nodes/cluster.h"
#include "test/nodes/host.h"

namespace nlc::nodes {

inline constexpr int kWebPort = 8080;

enum class Readiness : uint8_t { kHttpGet, kTcpSocket, kExec };

struct WebOptions {
  std::string host;  // if not empty, its pods go there while they can
  Readiness readiness = Readiness::kHttpGet;
  bool stateful = false;
  Duration toleration = 300s;   // of an unreachable node; this is what admission gives
  harness::Labels annotations;  // of the pods
  bool gated = false;           // by a readiness gate, which is True at first
  std::function<void(harness::Json& pod_spec)> edit;
};

// A pod's `affinity`: for workers alone, and for that one if it can, unless it is empty.
harness::Json OnWorkers(const std::string& preferred_host);

// The readiness probe. A check that has no answer in a second fails.
inline constexpr Duration kReadinessPeriod = 2s;
inline constexpr int kFailureThreshold = 3;

// In the namespace "default".
class WebService {
 public:
  // Spreads the pods over the workers, and returns once they are ready.
  WebService(Cluster& cluster, std::string name, int replicas, const WebOptions& options = {});

  const std::string& name() const { return name_; }
  // The Service's address, which works from any host, through that host's kube-proxy.
  const std::string& address() const { return address_; }
  const std::string& url() const { return url_; }

  // The name and the address of the pod on that host.
  std::string PodOn(const Host& host) const;
  std::string PodAddressOn(const Host& host) const;
  std::string PodUrlOn(const Host& host) const;

  // The nodes that answer a series of requests from `client`. The series is long enough to reach
  // every endpoint, but ends at a failure, which appears as kFailure.
  std::set<std::string> Answers(const Host& client) const;
  // Waits until those nodes and no others answer, and no request fails.
  void AwaitAnswers(const Host& client, const std::set<std::string>& nodes) const;
  // Waits until a node that is none of those answers, and returns when it did.
  Instant AwaitAnswerNotFrom(const Host& client, const std::set<std::string>& nodes) const;

  // These act on the pod on that host, and need no kubelet. All but the last on its web
  // server.
  void RunInPod(const Host& host, const std::vector<std::string>& command) const;
  void KillServer(const Host& host) const;
  void FreezeServer(const Host& host) const;
  void ThawServer(const Host& host) const;
  void CloseGate(const Host& host) const;

  // Returns once its pods have gone.
  void Delete() const;

  static constexpr const char* kFailure = "(failure)";

 private:
  harness::Json FindPod(const Host& host) const;
  harness::Json Pods() const;
  std::string ServerId(const Host& host) const;
  void SetGate(const harness::Json& pod, const std::string& status) const;

  const harness::Client& admin_;
  std::string name_;
  std::string path_;
  int replicas_;
  std::string address_;
  std::string url_;
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_WEB_SERVICE_H_
