// Which faults are in force, and for whom.

#ifndef NLC_TEST_SIM_FAULTS_H_
#define NLC_TEST_SIM_FAULTS_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "test/sim/world.h"

namespace nlc::sim {

enum class Fault : uint8_t {
  // The server's, which kubelets meet too.
  kServerDown,     // connections are refused, and it comes back without its watch history
  kStoreRestored,  // the same, and the store goes back by `amount`
  kStoreFrozen,    // requests hang, and may be carried out when it thaws
  kStoreReadOnly,  // writes fail with 500

  // Between the server and one replica, or all of them.
  kServerSlow,       // connecting, asking and answering each take up to `amount`
  kLoadShedding,     // most requests get 429
  kScatteredErrors,  // some get 500, or are carried out and lose their answer
  kPartitioned,      // nothing gets through, and nothing says so
  kHalfOpen,         // the same for good, but only on the connections that are open as it begins
  kCredentialsExpired,
  kProcessPaused,
  kLongLink,  // each way takes `amount`, which is no reason to be late by more than a few of those

  // Of watches alone.
  kNodeWatchSilent,  // open, but it neither speaks nor ends
  kLeaseWatchSilent,
  kPodWatchSilent,
  kAllWatchesSilent,
  kWatchesStuck,    // they end on time, but carry nothing
  kWatchesLag,      // a server that is `amount` behind
  kWatchesExpired,  // they all get 410

  // Not the observer's.
  kKubeletsCutOff,
  kBudgetRefuses,  // every Eviction

  // Of writes to the Nodes and Pods that are named in `objects`.
  kWebhookHangs,   // for `amount`, and then they fail
  kWebhookDenies,  // with `code`
  kWebhookDelays,  // by `amount`, and then they are stored, unless their sender has given up
};
inline constexpr size_t kFaultCount = 24;

// Such as "server-down".
std::string_view Name(Fault fault);
std::optional<Fault> FaultNamed(std::string_view name);

struct Injection {
  Fault fault;
  Duration length = 24h;
  std::string replica;  // its name; empty for all
  Duration amount = 5s;
  std::set<std::string> objects;
  int code = 400;
};

class Faults {
 public:
  struct Episode {
    Injection injection;
    Instant began;
    Instant ends;
  };

  explicit Faults(const World& world) : world_(world) {}

  void Begin(const Injection& injection);
  // For everyone, or only where it was injected for that replica.
  void End(Fault fault, std::string_view replica = "");

  const Injection* Find(Fault fault, std::string_view replica = "") const;
  bool Active(Fault fault, std::string_view replica = "") const {
    return Find(fault, replica) != nullptr;
  }
  bool ServerIsDown() const { return Active(Fault::kServerDown) || Active(Fault::kStoreRestored); }
  bool StoreTakesWrites() const;
  bool KubeletsCanWrite() const { return StoreTakesWrites() && !Active(Fault::kKubeletsCutOff); }

  // The last time at which a fault from `first` to `last` was in force, for anyone.
  Instant LastSeen(Fault first, Fault last) const;
  // When the first of them began, or kNever.
  Instant FirstSeen(Fault first, Fault last) const;

  // The webhook that now applies to this Node or Pod, if any.
  const Injection* WebhookFor(const std::string& object) const;
  const std::vector<Episode>& episodes() const { return episodes_; }

 private:
  const World& world_;
  std::vector<Episode> episodes_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_FAULTS_H_
