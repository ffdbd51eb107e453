// The meaning of each request that the controller makes. It answers at once and never fails by
// itself; delays and faults are the network's.

#ifndef NLC_TEST_SIM_API_SERVER_H_
#define NLC_TEST_SIM_API_SERVER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/client/transport.h"
#include "test/sim/encoding.h"
#include "test/sim/faults.h"
#include "test/sim/request.h"
#include "test/sim/store.h"

namespace nlc::sim {

struct Event {
  Instant at;  // of its last write
  std::string name;
  std::string kind;  // of the object that it is about
  std::string about;
  std::string type;
  std::string reason;
  std::string message;
  int count = 1;
};

// Throws if the controller has no business making this request.
Request ParseRequest(const kube::HttpRequest& http);

// A Status. A Lease of the election is spoken of in JSON.
Answer Refusal(const Request& request, int code, std::string_view message, const Why& why = {});

class ApiServer {
 public:
  ApiServer(World& world, Store& store, const Faults& faults, int page_size)
      : world_(world), store_(store), faults_(faults), page_size_(page_size) {}

  // Anything but a watch.
  Answer Serve(const Request& request);

  // The frames after `version` that were stored by `until`, and moves `version` on.
  Answer Watch(Kind kind, uint64_t& version, Instant until) const;
  bool HasExpired(uint64_t version) const { return version < oldest_version_; }
  // Drops the history that watches resume from, and the lists that are between pages.
  void Compact();

  const std::vector<Event>& events() const { return events_; }

 private:
  struct Listing {
    uint64_t version = 0;
    std::vector<ObjectRef> rest;
  };

  Answer List(const Request& request);
  Answer Create(const Request& request);
  Answer Modify(const Request& request, const Object& stored);
  Answer Delete(const Request& request, Object pod);
  Answer Record(const Request& request);

  World& world_;
  Store& store_;
  const Faults& faults_;
  const int page_size_;
  uint64_t oldest_version_ = 0;
  std::map<std::string, Listing> listings_;  // by continue token
  int tokens_ = 0;
  std::vector<Event> events_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_API_SERVER_H_
