// The list-and-watch state machine, for any kind of object. It runs on the event loop.

#ifndef NLC_INFORMER_REFLECTOR_H_
#define NLC_INFORMER_REFLECTOR_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/status.h"
#include "base/scheduler.h"
#include "kube/client/client.h"
#include "kube/client/framing.h"
#include "kube/objects/stats.h"

namespace nlc::informer {

// Where a Reflector puts what it reads. Objects come as undecoded bytes.
class Store {
 public:
  virtual ~Store() = default;

  virtual void BeginList() = 0;
  virtual void AbandonList() = 0;
  virtual absl::Status Stage(std::string_view object) = 0;
  // Once the list is whole, swaps in some of its newer versions of cached objects. False if there
  // are more, which wait for the next turn of the event loop.
  virtual bool CommitUpdates() = 0;
  // Swaps the other staged objects in. True if some object is older than it was, as after a
  // restore.
  virtual bool CommitList(std::string_view list_version) = 0;
  virtual absl::Status Apply(const kube::WatchEvent& event) = 0;
};

struct Source {
  kube::Resource resource;
  std::string name_space;
  std::string field_selector;
  // The first try at the first list may come from the server's cache, which spares etcd but can lag
  // as a watch can. Every other list is consistent, as is this one after a Reload.
  bool starts_from_cache = false;
};

struct Pace {
  // Watches are asked to end after about this long. One that does not is silent, which makes a
  // dead stream show within a known time however quiet the cluster is.
  Duration watch_period;
  // How long a watch may take to end, or to catch up with something that a read has shown.
  Duration patience;
  Duration longest_backoff;
};

struct ListHooks {
  // The cache now holds a list that began at this time.
  std::function<void(Instant began, bool consistent)> on_listed = [](Instant, bool) {};
  // resourceVersions went backwards: etcd was restored, so the other caches are wrong too.
  std::function<void()> on_went_back = [] {};
  // A read has shown the watch to be behind, so the other watches of that server may be too.
  std::function<void()> on_behind = [] {};
};

class Reflector {
 public:
  Reflector(Scheduler& scheduler, kube::Client& client, Store& store, Source source, Pace pace,
            ListHooks hooks);

  // Asks for a list that begins after this call.
  void Reload();
  // The same, on new connections.
  void Reconnect();

  // A read has shown this version. If the watch does not get there soon, it is replaced.
  void Expect(std::string_view version);

  // Every change up to this version has been given to the Store.
  std::string_view version() const { return version_; }
  const kube::CacheStats& stats() const { return stats_; }

 private:
  struct Waiting {
    Instant resume_by;  // any later, and it lists instead of watching on
  };
  struct Listing {
    Instant began;
    bool from_cache = false;
    std::string page;  // the token of the page to fetch
    bool whole = false;
    kube::ListReader reader;
    std::unique_ptr<kube::Call> call;  // null between pages, and after the last
  };
  struct Watching {
    Instant began;
    kube::WatchReader reader;
    std::unique_ptr<kube::Call> call;
  };

  void OnTimer();
  void StartList();
  void ContinueList(Listing& listing);
  void RequestPage(Listing& listing);
  void OnPage(const kube::Response& response);
  void FinishList(Listing& listing);
  void StartWatch();
  absl::Status OnEvent(const kube::WatchEvent& event);
  void OnWatchEnd(const kube::Response& response);
  void OnBehind();
  Instant SecondChance();
  void Retry(Instant resume_by, const kube::Response& failure);
  kube::Request NewRequest(kube::Verb verb) const;

  Scheduler& scheduler_;
  kube::Client& client_;
  Store& store_;
  Source source_;
  const Pace pace_;
  const ListHooks hooks_;

  std::variant<Waiting, Listing, Watching> state_ = Waiting{.resume_by = kLongAgo};
  std::string version_;   // where to resume
  std::string expected_;  // while behind_ is armed
  bool reload_wanted_ = false;
  bool doubt_connection_ = false;
  bool on_second_chance_ = false;  // the last watch was silent or behind, and was resumed
  int failures_ = 0;
  int unanswered_watches_ = 0;  // in a row, that reached no API server
  kube::CacheStats stats_;
  Timer timer_;  // ends the present state
  Timer behind_;
};

}  // namespace nlc::informer

#endif  // NLC_INFORMER_REFLECTOR_H_
