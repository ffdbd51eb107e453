// The versioned store behind the simulated API server: the ground truth of a simulation.

#ifndef NLC_TEST_SIM_STORE_H_
#define NLC_TEST_SIM_STORE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/enum_array.h"
#include "test/sim/object.h"
#include "test/sim/request.h"
#include "test/sim/world.h"

namespace nlc::sim {

inline constexpr std::string_view kByKubelet = "kubelet";
inline constexpr std::string_view kByOperator = "operator";
inline constexpr std::string_view kByBuiltIn = "kcm";
inline constexpr std::string_view kByRestore = "restore";

struct Author {
  std::string_view name;
  const Request* request = nullptr;  // if it is a replica
};

struct Change {
  const Object& subject() const { return after != nullptr ? *after : *before; }

  ObjectRef before;  // null for a creation
  ObjectRef after;   // null for a deletion
  uint64_t version = 0;
  Instant at;
  mutable std::string frame;  // for watches, once one has needed it
};

class Store {
 public:
  using Objects = std::map<std::string, ObjectRef, std::less<>>;
  using Listener = std::function<void(const Change&, const Author&)>;

  // The timeline shows only the built-in controller's writes to a twin's store, as by `twin`.
  explicit Store(World& world, std::string twin = "") : world_(world), twin_(std::move(twin)) {}

  const Objects& All(Kind kind) const { return objects_[kind]; }
  ObjectRef Find(Kind kind, std::string_view name) const;
  std::vector<ObjectRef> PodsOn(std::string_view node) const;

  // Creates or replaces. As in etcd, a write that changes nothing makes no new version.
  ObjectRef Put(Object object, const Author& author);
  // These two do nothing if there is no such object.
  void Edit(Kind kind, std::string_view name, const Author& author,
            const std::function<void(Object&)>& edit);
  void Remove(Kind kind, std::string_view name, const Author& author);
  // Ends a terminating pod, which stays if it has a finalizer.
  void RemovePod(Object pod, const Author& author);

  bool is_twin() const { return !twin_.empty(); }
  uint64_t version() const { return kFirstVersion + log_.size(); }
  std::span<const Change> ChangesAfter(uint64_t version) const;
  // What a cache that has seen everything up to then holds, and its version.
  std::pair<Objects, uint64_t> AsOf(Kind kind, Instant then) const;
  // Undoes everything since then. The versions will be used again.
  void RestoreTo(Instant snapshot);

  void AddListener(Listener listener) { listeners_.push_back(std::move(listener)); }

 private:
  // Soon to gain a digit, which catches a comparison of versions as text.
  static constexpr uint64_t kFirstVersion = 900;

  void Apply(const Change& change, const Author& author);

  World& world_;
  const std::string twin_;
  EnumArray<Kind, Objects, kKindCount> objects_;
  std::vector<Change> log_;
  int uids_ = 0;
  std::vector<Listener> listeners_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_STORE_H_
