// A node's agent. It writes straight to the store, and to that of each Twin, unless a fault is in
// its way.

#ifndef NLC_TEST_SIM_KUBELET_H_
#define NLC_TEST_SIM_KUBELET_H_

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "test/sim/faults.h"
#include "test/sim/machines.h"
#include "test/sim/store.h"

namespace nlc::sim {

class Kubelet {
 public:
  struct Options {
    Duration interval = 10s;  // between heartbeats
    bool has_lease = true;    // without one, it posts its status every interval
    int status_every = 30;    // with one, every so many intervals, and whenever it is wrong
    // A real kubelet may fail to notice that its pods were marked unready. In a twin it
    // always notices, so that this fault of upstream's excuses nothing.
    bool restores_pods = true;
    Duration undoes_withdrawal_after = 4500ms;
    // After a reboot it renews its Lease for this long before it reports on its Node or its pods.
    Duration reports_after_boot = 0s;
  };

  Kubelet(World& world, const std::vector<Store*>& stores, const Faults& faults,
          const Machines& machines, std::string node, Options options);

  // The first heartbeat is at once.
  void Start();
  void Reboot();  // Start, with a new boot ID
  void Stop();
  // A heartbeat that fell due while its machine was frozen is sent now.
  void OnThaw();
  // What it says from now on. If it is running, it says so at once.
  void Report(std::string_view type, std::string_view status);
  void OnWithdrawal(const std::string& pod);
  void set_clock_error(Duration error) { clock_error_ = error; }

  bool running() const { return running_; }
  Duration interval() const { return options_.interval; }
  Duration reports_after_boot() const { return options_.reports_after_boot; }
  const Strings& conditions() const { return conditions_; }

 private:
  void Beat();
  void RenewLease(Store& store);
  void PostStatus(Store& store, bool due);
  void SyncPods(Store& store);
  void SyncReadiness(Store& store, const Object& pod);
  // Those that it can write to now.
  std::span<Store* const> Stores() const;
  bool CanWrite() const;
  WallTime Clock() const;

  World& world_;
  const std::vector<Store*>& stores_;
  const Faults& faults_;
  const Machines& machines_;
  const std::string node_;
  const Options options_;
  Strings conditions_;
  std::map<std::string, Instant> withdrawn_at_;  // by pod
  Duration clock_error_{};
  Instant reports_from_ = kLongAgo;
  bool running_ = false;
  bool owes_beat_ = false;
  int boots_ = 1;
  int beats_ = 0;
  int schedule_ = 0;  // a beat that was scheduled under another number is void
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_KUBELET_H_
