// The real server in front of a board that the test fills by hand.

#ifndef NLC_TEST_UNIT_API_FIXTURE_H_
#define NLC_TEST_UNIT_API_FIXTURE_H_

#include <gtest/gtest.h>

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "api/server/server.h"
#include "base/status.h"
#include "cmd/nlctl/client.h"
#include "kube/objects/names.h"
#include "model/snapshot_board.h"

namespace nlc::api {

namespace v1 = nodelifecycle::v1;

// A snapshot whose parts can still be changed.
struct Draft : model::NodeSnapshot {
  explicit Draft(const std::string& name,
                 kube::ConditionStatus ready = kube::ConditionStatus::kTrue) {
    object.name = name;
    object.uid = "uid-" + name;
    object.created = WallClockNow() - 49h;
    if (ready != kube::ConditionStatus::kAbsent) object.conditions = {{kube::kReady, ready}};
    zone = "a";
    heartbeat_source = leases::Source::kLease;
    last_heard = MonotonicNow() - (ready == kube::ConditionStatus::kUnknown ? 2h : 0h);
  }

  // It tolerates every taint for `seconds`, or else for ever.
  kube::Pod& AddPod(const std::string& name, std::optional<int64_t> seconds) {
    kube::Pod& pod = bound.emplace_back(kube::Pod{{name, "uid-" + name, "7"}, "default"});
    pod.ready = kube::ConditionStatus::kTrue;
    pod.tolerations = Interned<std::vector<kube::Toleration>>(
        {{.op = kube::Toleration::Operator::kExists, .seconds = seconds}});
    return pod;
  }

  model::NodeSnapshotRef Finish() const {
    auto snapshot = std::make_shared<model::NodeSnapshot>(*this);
    snapshot->node = kube::NodeRef(object);
    snapshot->pool = std::make_shared<model::Pool>(rules);
    auto list = std::make_shared<model::PodList>();
    for (const kube::Pod& pod : bound) list->push_back({kube::PodRef(pod), kLongAgo});
    snapshot->pods = std::move(list);
    return snapshot;
  }

  kube::Node object;
  model::Pool rules{.grace_period = 50s, .startup_grace_period = 1min};
  std::vector<kube::Pod> bound;
};

class ServerTest : public testing::Test {
 protected:
  ServerTest() {
    cluster.loaded = true;
    cluster.grace_period = 1h;
    cluster.zones = {{.key = "a", .region = "eu", .name = "a", .size = 4, .rate = 0.1},
                     {.key = "b", .region = "eu", .name = "b", .size = 1, .rate = 0.1}};
    cluster.zones[0].next_turn = kLongAgo;
    cluster.replica = {.identity = "replica-1", .leader = "replica-1", .leading = true};
    cluster.replica.caches = {
        {.resource = "leases", .loaded = true, .last_contact = MonotonicNow()}};
    Publish({});
  }

  // It also publishes `cluster`.
  void Publish(const std::vector<Draft>& nodes, model::NodeChange like = {}) {
    cluster.published_at = MonotonicNow();
    model::SnapshotBoard::Update update{std::make_shared<model::ClusterSnapshot>(cluster)};
    for (const Draft& node : nodes) {
      like.snapshot = node.Finish();
      update.nodes.push_back(like);
    }
    while (!board.TryPublish([&] { return update; })) std::this_thread::yield();
  }

  void Serve(const ServerOptions& options = {.bind_address = "127.0.0.1:0"},
             model::HeartbeatRelay* relay = nullptr, const Limits& limits = {}) {
    server = Server::Start(options, board, {relay}, limits).value();
  }

  nlctl::Client Connect(nlctl::Connection connection = {}) {
    if (!server) Serve();
    connection.server = server->address();
    connection.timeout = 1min;
    return nlctl::Client::Create(connection).value();
  }

  // NOLINTBEGIN(readability-identifier-naming): a test reads these as its own variables.
  model::ClusterSnapshot cluster;
  model::SnapshotBoard board;
  std::unique_ptr<Server> server;
  // NOLINTEND(readability-identifier-naming)
};

inline v1::GetNodeRequest Named(const std::string& name) {
  v1::GetNodeRequest request;
  request.set_name(name);
  return request;
}

template <typename Request>
Request About(const std::string& node) {
  Request request;
  request.set_node(node);
  return request;
}

// Such as "NOT_FOUND: node "x" not found", or "OK".
template <typename T>
std::string Outcome(const absl::StatusOr<T>& result) {
  return result.status().ToString();
}

}  // namespace nlc::api

#endif  // NLC_TEST_UNIT_API_FIXTURE_H_
