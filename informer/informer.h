// A current cache of one kind of object. Lists, watch events and the responses to direct reads and
// writes all update it, and its listener sees each object's resourceVersion only ever rise, unless
// etcd was restored from a backup. It runs on the event loop.

#ifndef NLC_INFORMER_INFORMER_H_
#define NLC_INFORMER_INFORMER_H_

#include <algorithm>
#include <deque>
#include <functional>
#include <iterator>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "base/shared.h"
#include "base/status.h"
#include "informer/reflector.h"
#include "kube/client/decode.h"
#include "kube/objects/objects.h"

namespace nlc::informer {

// Thirteen times the pods that Kubernetes supports. It stops a list that never ends.
inline constexpr size_t kMaxObjects = 2'000'000;
// A relist finds nearly every Lease renewed, which in a large cluster is too much for one turn.
inline constexpr size_t kMostUpdatesOfATurn = 8192;

template <typename Object>
class Informer final : private Store {
 public:
  using Ref = Shared<Object>;
  // A namesake comes as a deletion and then an addition.
  using OnChange = std::function<void(const kube::Change<Object>&)>;

  Informer(Scheduler& scheduler, kube::Client& client, Source source, Pace pace, OnChange on_change,
           const ListHooks& hooks = {})
      : on_change_(std::move(on_change)),
        on_went_back_(hooks.on_went_back),
        reflector_(scheduler, client, *this, std::move(source), pace, hooks) {}

  // Takes the body of a successful read or write. `version_before` is what the cache held, if
  // anything, when that request was sent.
  absl::Status Absorb(std::string_view body, std::string_view version_before) {
    NLC_ASSIGN_OR_RETURN(const std::string_view bytes, kube::Unwrap(body));
    NLC_ASSIGN_OR_RETURN(Object decoded, kube::Decode<Object>(bytes));
    if (!reflector_.stats().loaded) return absl::OkStatus();
    const Ref object(std::move(decoded));
    const std::string_view version = object->identity().version;
    const Ref cached = Find(object->identity());
    // After a restore, etcd hands out the same resourceVersions again, for other contents.
    const bool reused =
        cached != nullptr && cached->identity().version == version && *cached != *object;
    const bool went_back = reused || kube::CompareVersions(version, version_before) < 0;
    if (went_back) on_went_back_();
    // The watch may have reported this version, and then its deletion, while the answer travelled.
    const bool deleted_since =
        cached == nullptr && !version_before.empty() &&
        (kube::CompareVersions(version, reflector_.version()) <= 0 || IsGone(object->identity()));
    if (!went_back && (deleted_since || IsNoOlder(cached, version))) return absl::OkStatus();
    if (listing_) absorbed_while_listing_.insert(object);
    reflector_.Expect(version);
    Replace(cached, object, /*watched=*/false);
    return absl::OkStatus();
  }

  // Removes an object for which a read returned 404.
  void AbsorbAbsence(const kube::Identity& gone) {
    const Ref removed = Remove(gone);
    if (removed == nullptr) return;
    found_gone_.erase(removed);
    found_gone_.insert(removed);
  }

  Ref Find(const kube::Identity& id) const { return FindIn(objects_, id); }

  void Reload() { reflector_.Reload(); }
  void Reconnect() { reflector_.Reconnect(); }

  kube::CacheStats stats() const {
    kube::CacheStats stats = reflector_.stats();
    stats.objects = objects_.size();
    return stats;
  }

 private:
  struct ByName {
    using is_transparent = void;
    static auto Key(const kube::Identity& id) { return std::pair(id.name_space, id.name); }
    static auto Key(const Ref& object) { return Key(object->identity()); }
    size_t operator()(const auto& a) const { return absl::HashOf(Key(a)); }
    bool operator()(const auto& a, const auto& b) const { return Key(a) == Key(b); }
  };
  using Set = absl::flat_hash_set<Ref, ByName, ByName>;

  static Ref FindIn(const Set& set, const kube::Identity& id) {
    const auto it = set.find(id);
    return it == set.end() ? nullptr : *it;
  }

  static bool IsNoOlder(const Ref& cached, std::string_view version) {
    return cached != nullptr && kube::CompareVersions(cached->identity().version, version) >= 0;
  }

  static bool IsSuccessor(const kube::Identity& later, const kube::Identity& earlier) {
    return later.uid == earlier.uid && kube::CompareVersions(later.version, earlier.version) > 0;
  }

  // Whether a read has already returned 404 for this object, or for a later one of its name.
  bool IsGone(const kube::Identity& id) const {
    const Ref gone = FindIn(found_gone_, id);
    return gone != nullptr && (gone->identity().uid == id.uid || IsNoOlder(gone, id.version));
  }

  void BeginList() override {
    listing_ = true;
    list_size_ = 0;
    found_gone_ = {};  // the list omits them, and no earlier watch is resumed
  }

  void AbandonList() override {
    updates_ = {};
    staged_ = {};
    listed_ = {};
    absorbed_while_listing_ = {};
    listing_ = false;
  }

  absl::Status Stage(std::string_view bytes) override {
    if (++list_size_ > kMaxObjects) {
      return absl::DataLossError(
          fmt::format("a list is over the limit of {} objects", kMaxObjects));
    }
    NLC_ASSIGN_OR_RETURN(Object object, kube::Decode<Object>(bytes));
    // Leaving out what has not changed keeps a relist small in memory, and quick to commit.
    const Ref cached = Find(object.identity());
    if (cached != nullptr && *cached == object) {
      listed_.insert(cached.get());
    } else if (cached != nullptr && IsSuccessor(object.identity(), cached->identity())) {
      listed_.insert(cached.get());
      updates_.emplace_back(std::move(object));
    } else {
      staged_.emplace_back(std::move(object));
    }
    return absl::OkStatus();
  }

  bool CommitUpdates() override {
    for (size_t i = 0; i < kMostUpdatesOfATurn && !updates_.empty(); ++i, updates_.pop_front()) {
      const Ref& object = updates_.front();
      const Ref before = Find(object->identity());  // a read may have overtaken the list
      if (before != nullptr && IsSuccessor(object->identity(), before->identity()))
        Replace(before, object, /*watched=*/false);
    }
    return updates_.empty();
  }

  bool CommitList(std::string_view list_version) override {
    // What a direct request brought in after the list's snapshot is newer than the list.
    for (const Ref& absorbed : absorbed_while_listing_) {
      const Ref latest = Find(absorbed->identity());
      if (latest != nullptr && kube::CompareVersions(latest->identity().version, list_version) > 0)
        listed_.insert(latest.get());
    }
    const std::vector<Ref> unlisted = Unlisted();

    bool went_back = false;
    objects_.reserve(staged_.size());
    for (; !staged_.empty(); staged_.pop_front()) {
      const Ref& object = staged_.front();
      const Ref before = Find(object->identity());
      if (listed_.contains(before.get()) || IsGone(object->identity())) continue;
      went_back |= before != nullptr && kube::CompareVersions(object->identity().version,
                                                              before->identity().version) < 0;
      Replace(before, object, /*watched=*/false);
    }
    for (const Ref& object : unlisted) {
      if (Find(object->identity()) == object) Replace(object, nullptr, /*watched=*/false);
    }
    AbandonList();
    return went_back;
  }

  // In order, because the order of a hash set would make the simulation unrepeatable.
  std::vector<Ref> Unlisted() const {
    std::vector<Ref> unlisted;
    if (listed_.size() == objects_.size()) return unlisted;
    std::ranges::copy_if(objects_, std::back_inserter(unlisted),
                         [this](const Ref& object) { return !listed_.contains(object.get()); });
    std::ranges::sort(unlisted, {}, [](const Ref& object) { return ByName::Key(object); });
    return unlisted;
  }

  absl::Status Apply(const kube::WatchEvent& event) override {
    NLC_ASSIGN_OR_RETURN(Object object, kube::Decode<Object>(event.object));
    const Ref cached = Find(object.identity());
    if (event.type == kube::WatchEvent::Type::kDeleted) {
      Remove(object.identity());
      if (const Ref gone = FindIn(found_gone_, object.identity());
          gone != nullptr && gone->identity().uid == object.identity().uid)
        found_gone_.erase(gone);
    } else if (!IsNoOlder(cached, object.identity().version) && !IsGone(object.identity())) {
      Replace(cached, Ref(std::move(object)), /*watched=*/true);
    }
    return absl::OkStatus();
  }

  // Null if the cache has no object with that uid.
  Ref Remove(const kube::Identity& id) {
    Ref cached = Find(id);
    if (cached == nullptr || cached->identity().uid != id.uid) return nullptr;
    Replace(cached, nullptr, /*watched=*/false);
    return cached;
  }

  void Replace(const Ref& before, const Ref& after, bool watched) {
    if (before != nullptr) objects_.erase(before);
    if (after != nullptr) objects_.insert(after);
    if (listed_.erase(before.get()) > 0 && after != nullptr) listed_.insert(after.get());
    if (before != nullptr && after != nullptr && before->identity().uid != after->identity().uid) {
      on_change_({before, nullptr, watched});
      on_change_({nullptr, after, watched});
    } else {
      on_change_({before, after, watched});
    }
  }

  const OnChange on_change_;
  const std::function<void()> on_went_back_;
  Set objects_;
  // Of the list under way: newer versions, what is new or went back, and which of objects_ it has.
  std::deque<Ref> updates_;
  std::deque<Ref> staged_;
  absl::flat_hash_set<const Object*> listed_;
  size_t list_size_ = 0;
  Set absorbed_while_listing_;
  Set found_gone_;  // by a read, until the watch has caught up
  bool listing_ = false;
  Reflector reflector_;
};

}  // namespace nlc::informer

#endif  // NLC_INFORMER_INFORMER_H_
