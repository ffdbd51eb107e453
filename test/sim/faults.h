// Which faults are in force, and for whom.

#ifndef NLC_TEST_SIM_FAULTS_H_
#define NLC_TEST_SIM_FAULTS_H_

#include <cstdint>
#include <optional>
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
};
inline constexpr size_t kFaultCount = 20;

// Such as "server-down".
std::string_view Name(Fault fault);
std::optional<Fault> FaultNamed(std::string_view name);

struct Injection {
  Fault fault;
  Duration length = 24h;
  std::string replica;  // its name; empty for all
  Duration amount = 5s;
};

class Faults {
 public:
  explicit Faults(const World& world) : world_(world) {}

  void Begin(const Injection& injection);
  void End(Fault fault);

  const Injection* Find(Fault fault, std::string_view replica = "") const;
  bool Active(Fault fault, std::string_view replica = "") const {
    return Find(fault, replica) != nullptr;
  }
  bool ServerIsDown() const { return Active(Fault::kServerDown) || Active(Fault::kStoreRestored); }
  bool KubeletsCanWrite() const;

  // The last time at which a fault from `first` to `last` was in force, for anyone.
  Instant LastSeen(Fault first, Fault last) const;
  // When the first of them began, or kNever.
  Instant FirstSeen(Fault first, Fault last) const;

 private:
  struct Episode {
    Injection injection;
    Instant began;
    Instant ends;
  };

  const World& world_;
  std::vector<Episode> episodes_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_FAULTS_H_
