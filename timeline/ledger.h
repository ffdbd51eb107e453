// Groups postings into incidents, and sums them up so that even a zone's failure fits the record.

#ifndef NLC_TIMELINE_LEDGER_H_
#define NLC_TIMELINE_LEDGER_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "timeline/posting.h"

namespace nlc::timeline {

// Lets the times of its impacts run on until `now`.
void RunOn(v1::Incident& incident, WallTime now);

class Ledger {
 public:
  explicit Ledger(bool dry_run) : dry_run_(dry_run) {}
  // troubled_ and hurt_ point into timeline_.
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;

  void Replace(v1::Timeline timeline);
  // After a restart: closes all open impacts but UNREADY, as only the previous process could end
  // them.
  void EndComparisons();
  void Add(const Posting& posting);
  // Ends the incidents whose nodes and workloads are well, and drops those that are too old.
  // Returns whether anything changed.
  bool Settle(absl::FunctionRef<bool(const Symbol& node)> is_troubled, bool holding, WallTime now);
  // Drops the oldest incidents if there is no room for them, those of planned work first.
  std::string Serialize(const std::string& writer, WallTime now);

  const v1::Timeline& timeline() const { return timeline_; }

 private:
  static constexpr int kUnnamed = -1;
  // Where the postings of a node go, for as long as it is in trouble.
  struct Place {
    v1::Incident* incident;
    int index = kUnnamed;
  };

  Place PlaceOf(const Posting& posting);
  v1::Incident& IncidentFor(const Posting& posting);
  void AddTurn(const Posting& posting, const Turn& turn);
  // Asks of the oldest first. Returns whether it dropped any.
  bool DropIf(absl::FunctionRef<bool(const v1::Incident&)> unwanted);

  const bool dry_run_;
  v1::Timeline timeline_;
  absl::flat_hash_map<Symbol, Place> troubled_;
  absl::flat_hash_map<std::string, v1::Incident*> hurt_;  // where a workload's open period is
};

}  // namespace nlc::timeline

#endif  // NLC_TIMELINE_LEDGER_H_
