// A machine for a test to break: namespaces of its own, with a real containerd, kubelet and
// kube-proxy.

#ifndef NLC_TEST_NODES_HOST_H_
#define NLC_TEST_NODES_HOST_H_

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "base/unique_fd.h"
#include "test/harness/client.h"
#include "test/harness/files.h"
#include "test/harness/manifests.h"
#include "test/harness/process.h"
#include "test/nodes/images.h"
#include "test/nodes/network.h"

namespace nlc::nodes {

inline constexpr int kKubeletPort = 10250;

struct HostSpec {
  std::string name;
  harness::Labels labels;  // only those that a kubelet may give itself
  int number = 0;          // decides its addresses
  Duration heartbeat = 10s;
  std::string kubelet_kubeconfig;
  std::string proxy_kubeconfig;
};

// Its daemons end with the thread that started them. Other threads may call `Get` while it keeps
// its power.
class Host {
 public:
  // It starts with its power off.
  Host(const Network& network, HostSpec spec);
  ~Host();

  const std::string& name() const { return spec_.name; }
  std::string address() const { return HostAddress(spec_.number); }
  std::string pod_range() const { return PodRange(spec_.number); }
  bool powered() const { return boot_ != nullptr; }

  // Returns once the daemons are started. The disk, machine ID and addresses are as before; the
  // boot ID is new.
  void PowerOn();
  // Nothing says goodbye, not even with a reset. Returns once every process has gone.
  void PowerOff();

  // The containers go on serving. Nothing restarts a crashed kubelet but StartKubelet.
  void CrashKubelet();
  void StartKubelet();
  void FreezeKubelet();
  void ThawKubelet();

  // Silently drops the packets that the host or its pods send or receive and that fit `match`, in
  // the syntax of nftables: "tcp dport 10250". Drops add up, until Mend or a power cut.
  void Drop(std::string_view match);
  // The same for packets that it would pass on to its pods, with an answer such as "tcp reset".
  void Reject(std::string_view match, std::string_view answer);
  std::int64_t DroppedPackets() const;
  // Waits until a packet that fits `match` arrives.
  void AwaitPacket(std::string_view match) const;
  // Nothing passes between its pods and other hosts. Its kubelet still reaches its pods.
  void BreakPodNetwork();
  // Drops all that passes its cable. Its kubelet still reaches its pods.
  void Unplug();
  void Mend();

  // Every program stands still, and the kernel goes on answering. Run cannot be used until Wake.
  void Hang();
  void Wake();
  // The whole machine stands still, as in a live migration. It ends with Mend, and returns when.
  Instant Pause(Duration length);

  // A TCP socket in the host's network, not yet connected.
  UniqueFd OpenSocket() const;

  void ImportImage(const ImageArchive& image) const;

  // Runs a program on the host and returns its output. Throws unless it succeeds.
  std::string Run(const std::vector<std::string>& command, const std::string& input = "") const;
  // An HTTP request from the host, on a fresh connection, so that it can reach a Service.
  harness::Response Get(const std::string& url, Duration timeout = 1s) const;

  // A kubelet's Go runtime may abort as it starts, though seldom. This prints why, and starts it
  // again as systemd would, but only once.
  void RestartAbortedKubelet();
  // Throws, with its log, if a daemon has exited of its own accord.
  void RequireDaemons();
  // All that the kubelet has logged since it started.
  std::string KubeletLog() const;
  // The end of each daemon's log.
  std::string Logs() const;

 private:
  struct Boot;

  Boot& boot() const;
  harness::Command OnHost(std::vector<std::string> command, const std::string& input = "") const;
  std::int64_t Counted(std::string_view counter) const;
  void StartContainerd();
  void SignalKubelet(int signal);

  const Network& network_;
  const HostSpec spec_;
  harness::TempDir disk_;
  bool has_images_ = false;
  bool kubelet_has_aborted_ = false;
  std::unique_ptr<Boot> boot_;
};

}  // namespace nlc::nodes

#endif  // NLC_TEST_NODES_HOST_H_
