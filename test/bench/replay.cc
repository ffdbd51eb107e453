#include "test/bench/replay.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kubewire/wire.pb.h"

namespace nlc::bench {
namespace {

constexpr Duration kHeartbeatPeriod = 10s;
constexpr Duration kBatchSpan = 80ms;

// The number that follows `marker`, or 0.
int NumberAfter(const std::string& text, std::string_view marker) {
  const size_t at = text.rfind(marker);
  return at == std::string::npos
             ? 0
             : static_cast<int>(std::strtol(&text[at + marker.size()], nullptr, 10));
}

std::string_view ResourceOf(std::string_view target) {
  for (const std::string_view resource : {"/leases", "/pods", "/nodes", "/configmaps"}) {
    if (target.find(resource) != std::string_view::npos) return resource;
  }
  return "/events";
}

}  // namespace

class Replay::Call final : public kube::Exchange {
 public:
  Call(Replay& replay, kube::HttpRequest request, kube::Receiver& receiver)
      : replay_(replay),
        request_(std::move(request)),
        resource_(ResourceOf(request_.target)),
        receiver_(receiver),
        timer_(replay, [this] { begun_ ? receiver_.OnEnd(absl::OkStatus()) : Begin(); }) {
    timer_.ArmIn(0s);
  }
  ~Call() override {
    std::erase_if(replay_.watches_, [this](const auto& watch) { return watch.second == this; });
  }

  void Deliver(std::string_view data) { receiver_.OnData(data); }
  void Expire() { receiver_.OnEnd(absl::OutOfRangeError("too old resource version")); }

 private:
  void Begin() {
    const std::string& target = request_.target;
    begun_ = true;
    timer_.ArmIn(std::chrono::seconds(NumberAfter(target, "timeoutSeconds=")));
    receiver_.OnHead({.code = 200, .content_type = std::string(request_.accept)});
    if (request_.is_stream) {
      replay_.watches_[std::string(resource_)] = this;
    } else if (target.find("limit=") != std::string::npos) {
      Deliver(replay_.List(resource_, NumberAfter(target, "continue=")));
    } else {
      Deliver(replay_.Answer(request_, resource_, NumberAfter(target, "-")));
    }
  }

  Replay& replay_;
  const kube::HttpRequest request_;
  const std::string_view resource_;
  kube::Receiver& receiver_;
  bool begun_ = false;
  Timer timer_;
};

Replay::Replay(int nodes, int pods_per_node)
    : Scheduler(/*seed=*/1),
      kubelets_(nodes),
      pods_per_node_(pods_per_node),
      replica_(*this, *this, board_,
               {.identity = "replay",
                .client = {.qps = 1e9},
                .election = {.enabled = false, .name_space = "kube-system"}}) {
  Advance(1s);
}

WallTime Replay::WallNow() const {
  return WallTime(std::chrono::floor<WallTime::duration>(now_.time_since_epoch()) + 1'800'000'000s);
}

std::unique_ptr<kube::Exchange> Replay::Start(kube::HttpRequest request, kube::Receiver& receiver) {
  return std::make_unique<Call>(*this, std::move(request), receiver);
}

void Replay::Advance(Duration span) {
  const Instant end = now_ + span;
  while (NextTimer() <= end) {
    now_ = std::max(now_, NextTimer());
    Turn([this] { FireDueTimers(); });
  }
  now_ = end;
}

void Replay::Turn(absl::FunctionRef<void()> work) {
  const Instant began = MonotonicNow();
  work();
  longest_turn_ = std::max(longest_turn_, MonotonicNow() - began);
}

Replay::Batch Replay::NextBatch() {
  const int nodes = static_cast<int>(kubelets_.size());
  const int turns = std::max(1, static_cast<int>(nodes * kBatchSpan / kHeartbeatPeriod));
  Batch batch{.span = turns * kHeartbeatPeriod / nodes};
  for (int turn = 0; turn < turns; ++turn) {
    const int node = std::exchange(next_to_beat_, (next_to_beat_ + 1) % nodes);
    if (node % kZones < failed_zones_) continue;
    kubelets_[node].lease_version = ++version_;
    batch.frames += ModifiedFrame(EncodeLease(node, version_, version_));
    ++batch.heartbeats;
  }
  return batch;
}

void Replay::Play(const Batch& batch) {
  Turn([&] { watches_.at("/leases")->Deliver(batch.frames); });
  Advance(batch.span);
}

void Replay::Relist(std::function<void()> before_each_page) {
  before_each_page_ = std::move(before_each_page);
  for (Kubelet& kubelet : kubelets_) kubelet.lease_version = ++version_;
  for (const char* resource : {"/nodes", "/leases", "/pods"}) watches_.at(resource)->Expire();
  Advance(5s);
  before_each_page_ = nullptr;
}

std::string Replay::List(std::string_view resource, int first) {
  if (before_each_page_) before_each_page_();
  const int nodes = resource == "/configmaps" ? 0 : static_cast<int>(kubelets_.size());
  const int total = resource == "/pods" ? nodes * pods_per_node_ : nodes;
  const int end = std::min(total, first + kPageSize);
  wire::List list;
  list.mutable_meta()->set_version(std::to_string(version_));
  if (end < total) list.mutable_meta()->set_next_page(std::to_string(end));
  for (int i = first; i < end; ++i) {
    if (resource == "/pods") {
      const auto marked = marked_pods_.find(i);
      const bool ready = marked == marked_pods_.end();
      list.add_items(EncodePod(i, ready ? 1 : marked->second, ready, pods_per_node_));
    } else if (resource == "/nodes") {
      list.add_items(EncodeNode(i, kubelets_[i].node_version, kubelets_[i].state));
    } else {
      list.add_items(EncodeLease(i, kubelets_[i].lease_version, kubelets_[i].lease_version));
    }
  }
  return Enveloped(list.SerializeAsString());
}

std::string Replay::Answer(const kube::HttpRequest& request, std::string_view resource, int index) {
  if (resource == "/leases") {
    return Enveloped(
        EncodeLease(index, kubelets_[index].lease_version, kubelets_[index].lease_version));
  }
  std::string object;
  ++version_;
  if (resource == "/nodes") {
    NodeState& state = kubelets_[index].state;
    state.unknown |= request.target.find("/status") != std::string::npos;
    state.no_schedule |= request.body.find("NoSchedule") != std::string::npos;
    state.no_execute |= request.body.find("NoExecute") != std::string::npos;
    kubelets_[index].node_version = version_;
    object = EncodeNode(index, version_, state);
  } else {
    if (resource == "/pods") marked_pods_[index] = version_;
    // It also serves for the ConfigMap and for Events, of which no more than a name is read.
    object = EncodePod(index, version_, /*ready=*/false, std::max(pods_per_node_, 1));
  }
  if (const auto watch = watches_.find(resource); watch != watches_.end())
    watch->second->Deliver(ModifiedFrame(object));
  return Enveloped(object);
}

}  // namespace nlc::bench
