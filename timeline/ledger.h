// Groups facts into incidents, and sums them up so that even a zone's failure fits the record.

#ifndef NLC_TIMELINE_LEDGER_H_
#define NLC_TIMELINE_LEDGER_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "timeline/fact.h"

namespace nlc::timeline {

// Lets the times of its impacts run on until `now`.
void RunOn(v1::Incident& incident, WallTime now);

class Ledger {
 public:
  explicit Ledger(bool dry_run) : dry_run_(dry_run) {}
  // It points into its own message.
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  void Replace(v1::Timeline timeline);
  // Stops the times that only the replica which began to count them could have ended.
  void EndComparisons();
  void Add(const Fact& fact);
  // Ends the incidents whose nodes are well, and drops those that are too old. Returns whether
  // anything changed.
  bool Settle(absl::FunctionRef<bool(const Symbol& node)> is_troubled, bool holding, WallTime now);
  // Drops the oldest incidents if there is no room for them.
  std::string Serialize(const std::string& writer, WallTime now);

  const v1::Timeline& timeline() const { return timeline_; }

 private:
  static constexpr int kUnnamed = -1;
  // Where the facts of a node go, for as long as it is in trouble.
  struct Place {
    v1::Incident* incident;
    int index = kUnnamed;
  };

  Place PlaceOf(const Fact& fact);
  v1::Incident& IncidentAt(WallTime time);
  // Returns whether it dropped any.
  bool DropOldestWhile(absl::FunctionRef<bool(const v1::Incident&)> unwanted);

  const bool dry_run_;
  v1::Timeline timeline_;
  absl::flat_hash_map<Symbol, Place> troubled_;
};

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_LEDGER_H_
