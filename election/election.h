// This replica's part in a leader election on a Lease, which client-go's candidates can join too.
// It runs on the event loop, and opens and closes the write gate.

#ifndef NLC_ELECTION_ELECTION_H_
#define NLC_ELECTION_ELECTION_H_

#include <functional>
#include <memory>
#include <string>

#include "base/scheduler.h"
#include "election/election_record.h"
#include "election/election_settings.h"
#include "informer/informer.h"
#include "kube/client/client.h"
#include "kube/client/write_gate.h"

namespace nlc::election {

class Election {
 public:
  // Begins to campaign. `on_change` is told when this replica starts and stops leading, and
  // `on_went_back` when the Lease's resourceVersion falls, as after a restore of etcd.
  Election(
      Scheduler& scheduler, kube::Client& client, kube::WriteGate& gate, ElectionSettings settings,
      std::string identity, informer::Pace pace, std::function<void(bool leading)> on_change,
      std::function<void()> on_went_back = [] {});

  // Stops leading at once and for good, and frees the Lease if it is ours. `done` is called within
  // a few seconds, whether or not that worked.
  void Resign(std::function<void()> done);

  const std::string& leader() const { return record_.holder(); }

 private:
  void Read();
  void OnRead(const kube::Response& response);
  void Decide();
  void Claim();
  void OnClaimed(const kube::Response& response);
  void OnFailure(const kube::Response& response);
  void OnWatched(const kube::Change<kube::Lease>& change);
  void SetLeading(bool leading, std::string_view why);
  void Send(kube::Verb verb, std::string body = "");

  Scheduler& scheduler_;
  kube::Client& client_;
  kube::WriteGate& gate_;
  const ElectionSettings settings_;
  const std::string identity_;
  const std::function<void(bool)> on_change_;
  const std::function<void()> on_went_back_;

  ElectionRecord record_;
  Instant record_changed_ = kLongAgo;  // on our clock; the Lease's own times are never trusted
  bool record_is_current_ = false;     // it came from our own last write
  bool leading_ = false;
  bool ever_claimed_ = false;
  bool read_again_ = false;
  int failures_ = 0;
  std::function<void()> on_resigned_;

  std::unique_ptr<kube::Call> call_;
  Timer next_step_;
  Timer lapse_;
  Timer resigned_;
  // A watch event only makes the election read the Lease sooner. Without permission to watch, the
  // election runs on its polls.
  informer::Informer<kube::Lease> watch_;
};

}  // namespace nlc::election

#endif  // NLC_ELECTION_ELECTION_H_
