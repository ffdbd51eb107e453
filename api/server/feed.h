// Tells subscribers which nodes have changed, on a thread of its own. The event loop only notes the
// changes, whatever the number of subscribers, and does nothing if there are none. Thread-safe.

#ifndef NLC_API_SERVER_FEED_H_
#define NLC_API_SERVER_FEED_H_

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "api/answers/access.h"
#include "api/answers/survey.h"
#include "api/server/options.h"
#include "base/mutex.h"
#include "model/snapshot_board.h"

namespace nlc::api {

struct Batch {
  SurveyRef survey;
  // Every node that was added, changed or deleted between the survey before and this one. Sorted.
  std::shared_ptr<const std::vector<std::string>> changed;
};

// No method may block, or call the Feed.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  // The first batch comes soon after subscribing, even if nothing has changed.
  virtual void Offer(const Batch& batch) = 0;
  // Called a few times a second, so that it can send what it had no room for. Returns when the
  // oldest change that it has yet to send was offered, or kNever.
  virtual Instant Resume() = 0;
  virtual void End(const absl::Status& status) = 0;
};

class Feed {
 public:
  Feed(model::SnapshotBoard& board, const Limits& limits);
  ~Feed() { Close(); }

  absl::Status Subscribe(Subscriber& subscriber, const Caller& caller);
  // Once this returns, the subscriber is not called again.
  void Unsubscribe(Subscriber& subscriber);

  // Ends every subscription, and refuses new ones.
  void Close();

 private:
  struct Change {
    uint64_t revision;
    kube::NodeRef node;
  };

  void Note(uint64_t revision, const model::SnapshotBoard::Update& update);
  bool AwaitRing(const std::stop_token& stop, Duration timeout);
  bool HasNews();
  std::vector<std::string> TakeChanges(uint64_t up_to_revision);
  // Whether any subscriber is left.
  bool Attend();
  bool RetainsTooMuch() ABSL_EXCLUSIVE_LOCKS_REQUIRED(subscribers_mutex_);
  void CutOffSlow() ABSL_EXCLUSIVE_LOCKS_REQUIRED(subscribers_mutex_);
  void Distribute() ABSL_EXCLUSIVE_LOCKS_REQUIRED(subscribers_mutex_);

  model::SnapshotBoard& board_;
  const Limits limits_;

  // Locks are taken in this order: subscribers_mutex_, the board's, inbox_mutex_.
  Mutex subscribers_mutex_;
  std::map<Subscriber*, Caller> subscribers_ ABSL_GUARDED_BY(subscribers_mutex_);
  std::vector<std::weak_ptr<const Survey>> surveys_ ABSL_GUARDED_BY(subscribers_mutex_);
  Instant distributed_at_ ABSL_GUARDED_BY(subscribers_mutex_) = kLongAgo;
  std::vector<std::string> clones_ ABSL_GUARDED_BY(subscribers_mutex_);  // in the last survey

  Mutex inbox_mutex_;
  std::condition_variable_any bell_;
  std::vector<Change> inbox_ ABSL_GUARDED_BY(inbox_mutex_);
  bool rung_ ABSL_GUARDED_BY(inbox_mutex_) = false;

  std::jthread thread_;  // asked to stop once the feed is closed
};

}  // namespace nlc::api

#endif  // NLC_API_SERVER_FEED_H_
