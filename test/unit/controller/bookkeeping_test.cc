// The controller never scans, so its queues and running counts are checked against code that does.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <string>
#include <tuple>
#include <utility>

#include "controller/controller.h"
#include "controller/time_queue.h"
#include "kube/objects/names.h"

namespace nlc::controller {
namespace {

using model::ClusterSnapshot;
using model::ZoneSnapshot;
using model::ZoneState;

TEST(TimeQueue, AgreesWithAScan) {
  struct Item {
    std::string name;
    Instant when = kNever;
  };
  std::array<Item, 12> items;
  for (size_t i = 0; i < items.size(); ++i) items[i].name = std::to_string(i);
  std::mt19937 random(1);
  TimeQueue queue;
  for (int step = 0; step < 20'000; ++step) {
    Item& item =
        items.at(random() % 3 == 0 && !queue.empty() ? std::stoul(*queue.first()) : random() % 12);
    item.when = random() % 3 == 0 ? kNever : Instant(1s * (random() % 6));
    queue.Set(item.name, item.when);
    if (step % 100 == 0) queue = TimeQueue(queue);

    const Item& first = *std::ranges::min_element(
        items, {}, [](const Item& i) { return std::tie(i.when, i.name); });
    ASSERT_EQ(queue.first_time(), first.when) << step;
    ASSERT_TRUE(queue.empty() || *queue.first() == first.name) << step;
    ASSERT_EQ(std::ssize(items) - std::ranges::count(items, kNever, &Item::when),
              static_cast<ptrdiff_t>(queue.size()));
  }
}

// Nodes that come, go, fail, fall silent and change their labels at random.
class RandomCluster {
 public:
  explicit RandomCluster(unsigned seed) : random_(seed) {
    controller_.OnListed(Cache::kNodes, now_, /*consistent=*/true);
    controller_.OnListed(Cache::kLeases, now_, /*consistent=*/true);
  }

  void Step() {
    now_ += 1s * (random_() % 4);
    controller_.SetTime({.instant = now_});
    controller_.OnConsistentRead(now_);
    // Node 0 is always Ready, as the end of all zones being down restarts every timer.
    const size_t index = members_[0].node == nullptr ? 0 : random_() % members_.size();
    Member& member = members_[index];
    const kube::NodeRef before = member.node;
    member = {.zone = static_cast<char>('a' + random_() % 3),
              .ready = index == 0 || random_() % 2 == 0,
              .excluded = index != 0 && random_() % 6 == 0,
              .control_plane = random_() % 6 == 0,
              .heard = now_};
    if (before == nullptr || index == 0 || random_() % 8 != 0) member.node = NodeOf(member, index);
    // Not by a watch, so that no pace is measured and a node is overdue after 25s.
    controller_.OnNode({before, member.node, /*watched=*/false});
  }

  std::string Running() {
    controller_.Reconcile();
    const ClusterSnapshot cluster = controller_.publisher().Snapshot();
    std::map<char, Counts> zones;
    for (const ZoneSnapshot& zone : cluster.zones) {
      if (zone.size > 0) zones[zone.name->at(0)] = {zone.size, zone.not_ready, zone.overdue};
    }
    std::map<char, ZoneState> states;
    for (const ZoneSnapshot& zone : cluster.zones) states[zone.name->at(0)] = zone.state;
    return Text(zones, states, cluster.hold.workers, cluster.hold.overdue_workers);
  }

  std::string Scanned() const {
    std::map<char, Counts> zones;
    int workers = 0;
    int overdue_workers = 0;
    for (const Member& member : members_) {
      if (member.node == nullptr) continue;
      const bool overdue = now_ - member.heard >= 25s;
      workers += member.control_plane ? 0 : 1;
      overdue_workers += !member.control_plane && overdue ? 1 : 0;
      if (member.excluded) continue;
      Counts& zone = zones[member.zone];
      ++zone.size;
      zone.not_ready += member.ready ? 0 : 1;
      zone.overdue += member.ready && overdue ? 1 : 0;
    }
    std::map<char, ZoneState> states;
    for (const auto& [name, zone] : zones) {
      const bool partial = zone.not_ready >= 3 && zone.not_ready * 100 >= zone.size * 55;
      states[name] = partial ? ZoneState::kPartialDisruption : ZoneState::kNormal;
      if (zone.not_ready == zone.size) states[name] = ZoneState::kFullDisruption;
    }
    return Text(zones, states, workers, overdue_workers);
  }

 private:
  struct Member {
    char zone = 0;
    bool ready = false;
    bool excluded = false;
    bool control_plane = false;
    Instant heard;
    kube::NodeRef node;
  };
  struct Counts {
    int size = 0;
    int not_ready = 0;
    int overdue = 0;
  };

  kube::NodeRef NodeOf(const Member& member, size_t index) {
    kube::Node node{{.name = std::to_string(index), .version = std::to_string(++version_)}};
    node.labels.emplace_back(kube::kZoneLabel, std::string(1, member.zone));
    if (member.excluded) node.labels.emplace_back(kube::kExcludeDisruptionLabel, "");
    if (member.control_plane) node.labels.emplace_back(kube::kControlPlaneLabel, "");
    node.conditions.push_back(
        {.type = kube::kReady,
         .status = member.ready ? kube::ConditionStatus::kTrue : kube::ConditionStatus::kFalse,
         .last_heartbeat = WallTime(1s * version_)});
    return kube::NodeRef(std::move(node));
  }

  static std::string Text(const std::map<char, Counts>& zones,
                          const std::map<char, ZoneState>& states, int workers, int overdue) {
    std::string text = fmt::format("{} of {} workers overdue", overdue, workers);
    for (const auto& [name, zone] : zones) {
      text +=
          fmt::format("; {}: state {}, size {}, not ready {}, overdue {}", name,
                      static_cast<int>(states.at(name)), zone.size, zone.not_ready, zone.overdue);
    }
    return text;
  }

  std::mt19937 random_;
  Instant now_{};
  int version_ = 0;
  std::array<Member, 14> members_;
  Controller controller_{{}, /*awaits_policy=*/false, {.instant = now_}};
};

TEST(Zones, RunningCountsAgreeWithAScan) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    RandomCluster cluster(seed);
    for (int step = 0; step < 300; ++step) {
      cluster.Step();
      ASSERT_EQ(cluster.Running(), cluster.Scanned()) << "seed " << seed << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace nlc::controller
