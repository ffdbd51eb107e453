// Which machines of each pool we have switched off, and whether one more may follow.

#ifndef NLC_CONTROLLER_CLUSTER_POWER_OFFS_H_
#define NLC_CONTROLLER_CLUSTER_POWER_OFFS_H_

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "kube/objects/objects.h"

namespace nlc::controller {

class PowerOffs {
 public:
  enum class Stage : uint8_t { kOn, kUnderWay, kOff };

  // One node's part in its pool. It has none unless the pool switches machines off.
  struct Share {
    Symbol pool;
    Stage stage = Stage::kOn;
    bool operator==(const Share&) const = default;
  };

  void OnShare(const Symbol& node, const Share& before, const Share& after) {
    if (before == after) return;
    Count(node, before, -1);
    Count(node, after, +1);
  }

  // One at a time, and no more than a tenth of the pool, but at least one.
  bool HasRoomFor(const Symbol& node, const Symbol& pool_name) const {
    const auto pool = pools_.find(pool_name);
    if (pool == pools_.end()) return true;
    int others = 0;
    for (const auto& [name, stage] : pool->second.claimed) {
      if (name == node) continue;
      if (stage == Stage::kUnderWay) return false;
      ++others;
    }
    return others < std::max(1, pool->second.nodes / 10);
  }
  bool any_pool() const { return !pools_.empty(); }
  uint64_t changes() const { return changes_; }  // that can change HasRoomFor

 private:
  struct Pool {
    int nodes = 0;
    absl::flat_hash_map<Symbol, Stage> claimed;
  };

  void Count(const Symbol& node, const Share& share, int sign) {
    if (share.pool.empty()) return;
    Pool& pool = pools_[share.pool];
    pool.nodes += sign;
    if (sign > 0 && share.stage != Stage::kOn) pool.claimed[node] = share.stage;
    if (!pool.claimed.empty()) ++changes_;
    if (sign < 0) pool.claimed.erase(node);
    if (pool.nodes == 0) pools_.erase(share.pool);
  }

  absl::flat_hash_map<Symbol, Pool> pools_;
  uint64_t changes_ = 0;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_POWER_OFFS_H_
