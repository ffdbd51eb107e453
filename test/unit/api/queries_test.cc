#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "test/unit/api/fixture.h"

namespace nlc::api {
namespace {

using kube::ConditionStatus;
using model::Obstacle;
using model::Step;
using testing::HasSubstr;
using testing::StartsWith;

using QueriesTest = ServerTest;

std::string Listed(const nlctl::Client& client, const v1::ListNodesRequest& request) {
  const absl::StatusOr<v1::ListNodesResponse> response = client.Call(request);
  if (!response.ok()) return Outcome(response);
  std::string names;
  for (const v1::Node& node : response->nodes()) names += node.name() + " ";
  return names;
}

double SecondsAhead(const google::protobuf::Timestamp& time, const v1::Replica& replica) {
  const google::protobuf::Timestamp& now = replica.read_time();
  return static_cast<double>(time.seconds() - now.seconds()) + (time.nanos() - now.nanos()) / 1e9;
}

TEST_F(QueriesTest, GivesTheNodeAndWhoAnswers) {
  Draft node("web");
  node.deadline = node.last_heard + 50s;
  node.object.capacity = Interned<kube::StringMap>(kube::StringMap{{"cpu", "8"}});
  node.object.system = {.boot_id = "boot-1", .os_image = "Evil\x1b[2J\xff"};
  Publish({node});

  const v1::Node answer = Connect().Call(Named("web")).value();
  EXPECT_EQ(answer.state(), v1::Node::READY);
  EXPECT_EQ(answer.region() + "/" + answer.zone(), "eu/a");
  EXPECT_EQ(answer.heartbeat().source(), v1::HeartbeatStatus::LEASE);
  EXPECT_NEAR(SecondsAhead(answer.heartbeat().deadline_time(), answer.replica()) -
                  SecondsAhead(answer.heartbeat().last_time(), answer.replica()),
              50, 0.002);
  EXPECT_EQ(answer.info().capacity().at("cpu"), "8");
  EXPECT_EQ(answer.info().boot_id(), "boot-1");
  EXPECT_EQ(answer.info().os_image(), "Evil\\x1b[2J\\xff");
  EXPECT_EQ(answer.replica().role(), v1::Replica::LEADER);
  EXPECT_TRUE(answer.replica().has_view_age());
  EXPECT_EQ(answer.notices_size() + answer.replica().notices_size(), 0);
}

TEST_F(QueriesTest, ExplainsEachState) {
  Draft sick("sick", ConditionStatus::kFalse);
  sick.object.conditions[0].reason = "KubeletNotReady";
  sick.object.conditions[0].message = "PLEG is not healthy";
  Draft back("back", ConditionStatus::kUnknown);
  back.last_heard = MonotonicNow();
  back.rules.grace_period = 1h;
  Draft stillborn("stillborn", ConditionStatus::kUnknown);
  stillborn.object.conditions[0].reason = kube::kNodeStatusNeverUpdated;
  Publish({sick, back, stillborn, Draft("dead", ConditionStatus::kUnknown),
           Draft("new", ConditionStatus::kAbsent)});

  const nlctl::Client client = Connect();
  const auto why = [&](const char* name) { return client.Call(Named(name)).value().explanation(); };
  EXPECT_THAT(why("sick"), HasSubstr("not ready: KubeletNotReady: PLEG is not healthy"));
  EXPECT_THAT(why("back"), HasSubstr("only a status update"));
  EXPECT_THAT(why("stillborn"), HasSubstr("start-up grace period of 1m."));
  EXPECT_THAT(why("dead"), HasSubstr("grace period of 50s. It was last heard 2h ago."));
  EXPECT_THAT(why("new"), HasSubstr("not posted a status yet"));
}

TEST_F(QueriesTest, NamesAndWordsEveryStepAndObstacle) {
  cluster.loaded = false;
  cluster.outage.since = MonotonicNow();
  cluster.hold.state = model::HoldSnapshot::State::kActive;
  cluster.pause = model::Pause{};
  cluster.policy_missing = cluster.all_zones_down = true;
  cluster.built_in.refusals[model::Permission::kTaints] = "forbidden";
  Draft node("stuck");
  node.pause = model::Pause{};
  node.agent_fault = "it exited with code 1";
  for (size_t i = 0; i < model::kObstacleNames.size(); ++i) {
    node.steps.push_back({static_cast<Step>(i % model::kStepNames.size()), MonotonicNow(),
                          static_cast<Obstacle>(i)});
  }
  Publish({node});

  const v1::Node answer = Connect().Call(Named("stuck")).value();
  ASSERT_EQ(answer.next_actions_size(), node.steps.size());
  for (size_t i = 0; i < node.steps.size(); ++i) {
    const v1::Action& action = answer.next_actions(static_cast<int>(i));
    const std::string step(model::kStepNames[i % model::kStepNames.size()]);
    const std::string obstacle(i == 0 ? "obstacle_unspecified" : model::kObstacleNames[i]);
    EXPECT_STRCASEEQ(v1::Action::Type_Name(action.type()).c_str(), step.c_str());
    EXPECT_STRCASEEQ(v1::Action::Obstacle_Name(action.obstacle()).c_str(), obstacle.c_str());
    EXPECT_NE(action.description(), "") << step;
    EXPECT_EQ(action.obstacle_description().empty(), i == 0) << obstacle;
  }
}

TEST_F(QueriesTest, CountsThePlaceInTheZonesQueue) {
  const Instant start = MonotonicNow();
  const auto waiting = [&](const char* name, const char* zone, Duration since) {
    Draft node(name, ConditionStatus::kUnknown);
    node.zone = zone;
    node.waiting_since = start - since;
    node.steps = {{Step::kTaint, start, Obstacle::kZoneQueue}};
    return node;
  };
  cluster.zones[0].waiting = 3;
  Publish({waiting("k", "a", 1s), waiting("l", "a", 1s), waiting("m", "a", 9s),
           waiting("n", "b", 20s)});
  const nlctl::Client client = Connect();

  const v1::Node last = client.Call(Named("l")).value();
  EXPECT_EQ(last.next_actions(0).queue_position(), 3);
  EXPECT_EQ(last.next_actions(0).obstacle_description(),
            "It is number 3 of 3 in its zone's queue. The zone is normal: one node is tainted "
            "every 10s.");
  EXPECT_NEAR(SecondsAhead(last.next_actions(0).due_time(), last.replica()), 20, 0.002);
  EXPECT_EQ(client.Call(Named("m")).value().next_actions(0).queue_position(), 1);

  cluster.zones[0].state = model::ZoneState::kPartialDisruption;
  cluster.zones[0].not_ready = 3;
  cluster.zones[0].rate = 0;
  Publish({});
  const v1::Action stopped = client.Call(Named("m")).value().next_actions(0);
  EXPECT_FALSE(stopped.has_due_time());
  EXPECT_THAT(stopped.obstacle_description(),
              HasSubstr("partly disrupted (3 of 4 not ready), so no node is tainted"));
}

TEST_F(QueriesTest, NobodyWaitsBehindAPausedNode) {
  Draft paused("k", ConditionStatus::kUnknown);
  paused.waiting_since = MonotonicNow() - 9s;
  paused.pause = {.reason = "upgrade"};
  Draft next("l", ConditionStatus::kUnknown);
  next.waiting_since = MonotonicNow();
  next.steps = {{Step::kTaint, next.waiting_since, Obstacle::kZoneQueue}};
  cluster.zones[0].waiting = 2;
  Publish({paused, next});

  const v1::Action action = Connect().Call(Named("l")).value().next_actions(0);
  EXPECT_EQ(action.queue_position(), 1);
  EXPECT_THAT(action.obstacle_description(), HasSubstr("number 1 of 1 "));
}

TEST_F(QueriesTest, CountsMaxWaitDownForAPodThatABudgetBlocks) {
  const Instant deleted_at = MonotonicNow() + 9min + 30s;
  Draft node("n", ConditionStatus::kUnknown);
  node.AddPod("db", 0);
  node.countdowns = {{.taint = {.key = "k", .effect = kube::kNoExecute}, .since = MonotonicNow()}};
  node.blocked_pods = {{"uid-db", deleted_at}};
  node.steps = {{Step::kEvictPods, deleted_at, Obstacle::kDisruptionBudget, /*pods=*/1}};
  Publish({node});
  const nlctl::Client client = Connect();

  const v1::ListBoundPodsResponse pods = client.Call(About<v1::ListBoundPodsRequest>("n")).value();
  EXPECT_TRUE(pods.pods(0).eviction().held());
  EXPECT_EQ(pods.pods(0).eviction().obstacle(), v1::Action::DISRUPTION_BUDGET);
  EXPECT_NEAR(SecondsAhead(pods.pods(0).eviction().override_time(), pods.replica()), 570, 20);
  const v1::Action action = client.Call(Named("n")).value().next_actions(0);
  EXPECT_TRUE(action.has_due_time());
  EXPECT_THAT(action.obstacle_description(), HasSubstr("retried for 9m"));
}

TEST_F(QueriesTest, SaysThatAPauseOrAProofIsVoid) {
  Draft node("n");
  node.void_pause = {.reason = "upgrade", .until = WallTime(0s)};
  node.void_proofs = "condition/PoweredOff";
  Publish({node});

  const v1::Node answer = Connect().Call(Named("n")).value();
  ASSERT_EQ(answer.notices_size(), 2);
  EXPECT_THAT(answer.notices(0).message(), HasSubstr("The pause (\"upgrade\") is void"));
  EXPECT_THAT(answer.notices(1).message(), HasSubstr("condition/PoweredOff"));
}

TEST_F(QueriesTest, TellsOfWhatIsUnusualInTheCluster) {
  using model::ClusterSnapshot;
  const Instant now = MonotonicNow();
  const std::vector<std::pair<std::function<void(ClusterSnapshot&)>, std::string>> cases = {
      {[](auto& c) { c.replica.leading = false; },
       "STANDBY This replica is a standby. \"replica-1\""},
      {[&](auto& c) { c.replica.caches[0].last_contact = now - 3h; },
       "STALE_VIEW This answer may be out of date: the view of leases is 3h old."},
      {[&](auto& c) { c.outage = {now - 1h, model::OutageCause::kWritesFail}; },
       "OUTAGE The API server has been out for 1h (its writes fail)."},
      {[&](auto& c) { c.hold = {model::HoldSnapshot::State::kActive, now, now + 130min, 9, 10}; },
       "HOLD The cluster-wide hold is on for up to 2h"},
      {[](auto& c) { c.pause = {"up\ngrade", WallTime(24h)}; },
       "PAUSE The cluster is paused (\"up\\ngrade\") until 1970-01-02T00:00:00Z"},
      {[](auto& c) { c.replica.policy_error = "line 3: oops"; },
       "POLICY_REJECTED The policy file is rejected, so the last good one stays in force: line 3"},
      {[&](auto& c) { c.rival_seen = now - 30min; }, "RIVAL_CONTROLLER Another controller did"},
      {[&](auto& c) { c.rival_seen = now - 61min; }, "nothing"},
      {[](auto& c) {
         c.replica.dry_run = true;
         c.stats.comparisons = {{2, 1, 0}};
         c.stats.verdict_lead.Observe(5s);
       },
       "DRY_RUN This is a dry run, which changes nothing. Its verdicts and those of the "
       "controller that acts: 2 agreed (ours 2.5s earlier on average), 1 only theirs, 0 only "
       "ours."},
  };
  const ClusterSnapshot usual = cluster;
  const nlctl::Client client = Connect();
  for (const auto& [change, expected] : cases) {
    change(cluster = usual);
    Publish({});
    const v1::Replica replica = client.Call(v1::ListZonesRequest()).value().replica();
    std::string told;
    for (const v1::Notice& notice : replica.notices()) {
      told += v1::Notice::Type_Name(notice.type()) + " " + notice.message();
    }
    EXPECT_THAT(told.empty() ? "nothing" : told, StartsWith(expected));
  }
}

TEST_F(QueriesTest, FlagsNodesThatShareAnIdentity) {
  const auto machine = [](const char* name, const char* id, const char* uuid) {
    Draft node(name);
    node.object.system = {.machine_id = id, .system_uuid = uuid};
    return node;
  };
  Publish({machine("a", "1", "x"), machine("b", "1", "x"), machine("c", "2", "x"),
           machine("d", "3", ""), machine("e", "4", "")});
  const nlctl::Client client = Connect();

  const v1::Node clone = client.Call(Named("a")).value();
  EXPECT_THAT(clone.info().shared_identity_nodes(), testing::ElementsAre("b", "c"));
  ASSERT_EQ(clone.notices_size(), 1);
  EXPECT_EQ(clone.notices(0).type(), v1::Notice::SHARED_IDENTITY);
  EXPECT_EQ(client.Call(Named("d")).value().notices_size(), 0);
}

TEST_F(QueriesTest, FiltersAndPages) {
  Draft edge("b", ConditionStatus::kUnknown);
  edge.object.labels = {{"pool", "edge"}};
  Draft abroad("d");
  abroad.zone = "b";
  Publish({Draft("a"), edge, Draft("c", ConditionStatus::kFalse), abroad});
  const nlctl::Client client = Connect();

  v1::ListNodesRequest request;
  request.mutable_filter()->set_zone("a");
  EXPECT_EQ(Listed(client, request), "a b c ");
  request.mutable_filter()->add_states(v1::Node::UNKNOWN);
  request.mutable_filter()->add_states(v1::Node::NOT_READY);
  EXPECT_EQ(Listed(client, request), "b c ");
  request.mutable_filter()->set_label_selector("pool notin (edge)");
  EXPECT_EQ(Listed(client, request), "c ");

  request.clear_filter();
  request.set_page_size(2);
  EXPECT_EQ(Listed(client, request), "a b ");
  request.set_page_token(client.Call(request).value().next_page_token());
  Publish({edge}, {.deleted = true});
  EXPECT_EQ(Listed(client, request), "c d ");
  EXPECT_EQ(client.Call(request).value().next_page_token(), "");
}

TEST_F(QueriesTest, RefusesBadRequestsAndNamesTheField) {
  const nlctl::Client client = Connect();
  EXPECT_THAT(Outcome(client.Call(Named(""))), StartsWith("INVALID_ARGUMENT: name: "));
  EXPECT_THAT(Outcome(client.Call(Named("../x"))), StartsWith("INVALID_ARGUMENT: name: "));
  EXPECT_THAT(Outcome(client.Call(Named(std::string(100'000, 'a')))), StartsWith("RESOURCE_EXH"));
  EXPECT_EQ(Outcome(client.Call(Named("ghost"))), "NOT_FOUND: node \"ghost\" not found");
  EXPECT_THAT(Outcome(client.Call(v1::ListBoundPodsRequest())),
              StartsWith("INVALID_ARGUMENT: node: "));
  EXPECT_THAT(Outcome(client.Call(About<v1::HeartbeatRequest>("a"))),
              StartsWith("FAILED_PRECONDITION: this replica runs without --enable-heartbeat"));

  const std::vector<std::pair<std::string, std::function<void(v1::ListNodesRequest&)>>> cases = {
      {"page_size", [](auto& r) { r.set_page_size(-1); }},
      {"page_token", [](auto& r) { r.set_page_token("bm9uc2Vuc2U"); }},
      {"filter.states", [](auto& r) { r.mutable_filter()->add_states(v1::Node::State{}); }},
      {"filter.label_selector", [](auto& r) { r.mutable_filter()->set_label_selector("a in"); }},
  };
  for (const auto& [field, spoil] : cases) {
    v1::ListNodesRequest request;
    spoil(request);
    EXPECT_THAT(Listed(client, request), StartsWith("INVALID_ARGUMENT: " + field + ": "));
  }
}

TEST_F(QueriesTest, NeverPassesAnUnfilledCacheOffAsEmpty) {
  cluster.loaded = false;
  cluster.replica.caches.push_back({.resource = "pods", .forbidden = true});
  Publish({});
  const nlctl::Client client = Connect();
  const std::string loading = "UNAVAILABLE: This replica is still loading pods (forbidden).";
  EXPECT_EQ(Listed(client, {}), loading);
  EXPECT_EQ(Outcome(client.Call(Named("a"))), loading);

  Publish({Draft("a")});
  EXPECT_EQ(Listed(client, {}), "a ");
  EXPECT_EQ(Outcome(client.Call(About<v1::ListBoundPodsRequest>("a"))), loading);
}

TEST_F(QueriesTest, ListsOnlyZonesThatHaveNodes) {
  Publish({Draft("a")});
  const v1::ListZonesResponse response = Connect().Call(v1::ListZonesRequest()).value();
  ASSERT_EQ(response.zones_size(), 1);
  EXPECT_EQ(response.zones(0).name(), "a");
  EXPECT_EQ(response.zones(0).state(), v1::Zone::NORMAL);
}

TEST_F(QueriesTest, PlansEachPodsEviction) {
  Draft node("dead", ConditionStatus::kUnknown);
  node.countdowns = {{.taint = {kube::kUnreachableTaint, "", kube::kNoExecute},
                      .since = MonotonicNow(),
                      .held = true}};
  node.AddPod("daemon", std::nullopt);
  node.AddPod("leaving", 0).terminating = true;
  node.AddPod("web", 3600);
  Publish({node});

  const auto response = Connect().Call(About<v1::ListBoundPodsRequest>("dead")).value();
  ASSERT_EQ(response.pods_size(), 3);
  EXPECT_FALSE(response.pods(0).has_eviction());
  EXPECT_FALSE(response.pods(1).has_eviction());
  const v1::BoundPod& web = response.pods(2);
  EXPECT_EQ(fmt::format("{} {} {} {} {} {}", web.namespace_(), web.name(), web.uid(),
                        web.resource_version(), web.node(), web.ready()),
            "default web uid-web 7 dead true");
  EXPECT_EQ(web.eviction().taint().key(), kube::kUnreachableTaint);
  EXPECT_NEAR(SecondsAhead(web.eviction().due_time(), response.replica()), 3600, 60);
  EXPECT_TRUE(web.eviction().held());
}

}  // namespace
}  // namespace nlc::api
