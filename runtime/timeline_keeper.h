// Keeps this replica's timeline, and stores it: the leader in a ConfigMap, and a dry run in a file
// if it has one. Whatever fails here, the timeline goes on in memory and no decision is touched.
//
// A standby shows the stored timeline and what it has itself seen since. So nothing is lost if the
// leader dies between two writes.

#ifndef NLC_RUNTIME_TIMELINE_KEEPER_H_
#define NLC_RUNTIME_TIMELINE_KEEPER_H_

#include <deque>
#include <future>
#include <memory>
#include <optional>
#include <string>

#include "informer/informer.h"
#include "model/timings.h"
#include "runtime/requests.h"
#include "timeline/ledger.h"
#include "timeline/recorder.h"

namespace nlc::runtime {

class TimelineKeeper {
 public:
  struct Options {
    Home home;  // of the election
    std::string identity;
    model::FlagGrace grace;
    bool dry_run = false;
    std::string file;
  };

  TimelineKeeper(Scheduler& scheduler, kube::Client& client, Options options);
  // A dry run writes its file once more, unless the disk hangs.
  ~TimelineKeeper();

  // Records what has changed, and puts the timeline into the snapshot.
  void OnPublish(model::ClusterSnapshot& cluster, timeline::Recorder::Update update);

 private:
  void LoadFile();
  void OnStored(const kube::ConfigMapRef& config_map);
  // Returns whether the text could be read.
  bool Adopt(std::string_view text);
  void Remember(timeline::Posting posting);
  bool IsTimeToStore(const model::ClusterSnapshot& cluster) const;
  void Store();
  void StoreFile(std::string serialized);
  void FollowFile();
  void OnWritten(const absl::Status& status);
  void Complain(std::string_view where, const absl::Status& status);

  Scheduler& scheduler_;
  kube::Client& client_;
  const Options options_;
  timeline::Recorder recorder_;
  timeline::Ledger ledger_{options_.dry_run};
  std::deque<timeline::Posting> recent_;  // to be added again to a timeline that lacks them
  WallTime forgotten_until_;              // the time of the last posting that has left recent_

  model::TimelineSnapshot snapshot_;
  bool loaded_ = false;
  bool adopted_ = false;  // a stored timeline, of which recorder_ has yet to be told
  bool may_overwrite_ = true;
  bool outdated_ = true;  // snapshot_.bytes lags behind ledger_
  Instant serialized_at_ = kLongAgo;
  Instant settled_at_ = kLongAgo;
  Instant unstored_since_ = kNever;
  Instant next_write_ = kLongAgo;
  int failures_ = 0;

  kube::ConfigMapRef stored_;
  std::unique_ptr<kube::Call> write_;
  std::future<absl::Status> file_write_;
  std::optional<informer::Informer<kube::ConfigMap>> informer_;
};

}  // namespace nlc::runtime

#endif  // NLC_RUNTIME_TIMELINE_KEEPER_H_
