#include "test/sim/process.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/log.h"
#include "runtime/replica.h"

namespace nlc::sim {

Process::Process(World& world, Network& network, Machines& machines, Bmcs& bmcs,
                 const Faults& faults, std::string name, std::string identity, const Flags& flags,
                 Duration clock_error)
    : Scheduler(world.random().Next()),
      world_(world),
      network_(network),
      faults_(faults),
      name_(std::move(name)),
      identity_(std::move(identity)),
      started_(world.now()),
      // From a machine that has just booted to one that has been up for a year.
      origin_(world.random().OneOf<Duration>({1s, 1h, 9000h}) - (world.now() - kStart)),
      clock_error_(clock_error),
      // Without a node it has a host of its own.
      sockets_(world, machines,
               {name_, flags.controller.site.empty() ? name_ : *flags.controller.site},
               [this](std::function<void()> task) { Post(std::move(task)); }),
      agents_(world, machines, bmcs, identity_,
              [this](std::function<void()> task) { Post(std::move(task)); }) {
  runtime::Replica::Options options{identity_, flags.client, flags.controller, flags.election,
                                    flags.has_policy_file};
  options.probe_network = &sockets_;
  options.fence_agents = &agents_;
  options.controller.site = place().node;
  options.election.name_space = kHomeNamespace;
  options.election.name = kHomeName;
  if (!flags.has_policy_file) policy_ = std::make_shared<model::Policy>();
  kube::Transport& transport = *this;
  replica_ = std::make_unique<runtime::Replica>(*this, transport, board_, std::move(options));
  world_.In(0s, [this] { Run(); });
}

Process::~Process() = default;

WallTime Process::WallNow() const {
  return world_.wall() + std::chrono::floor<WallTime::duration>(clock_error_);
}

void Process::Post(std::function<void()> task) {
  if (!running()) return;
  inbox_.push_back(std::move(task));
  Run();
}

void Process::Run() {
  if (!running() || paused()) return;
  CaptureLog();
  const absl::Cleanup release_log = [] { log::SetSink(nullptr); };
  // After a pause, a real loop may see its timers or its sockets first.
  if (NextTimer() < Now() && world_.random().Percent(50)) FireDueTimers();
  for (; !inbox_.empty(); inbox_.pop_front()) inbox_.front()();
  FireDueTimers();

  const Instant next = std::max(TrueTime(NextTimer()), world_.now());
  if (wake_ >= world_.now() && wake_ <= next) return;
  wake_ = next;
  world_.At(next, [this, next] {
    if (wake_ != next) return;
    wake_ = kNever;
    Run();
  });
}

void Process::CaptureLog() {
  if (!world_.keeps_timeline()) return;
  log::SetSink([this](log::Level level, std::string_view message, const log::Fields& fields) {
    world_.Note(level == log::Level::kDebug ? Line::Kind::kDebugLog : Line::Kind::kLog, identity_,
                "log: " + log::FormatText(message, fields));
  });
}

void Process::SetPolicy(const absl::StatusOr<model::Policy>& policy) {
  Post([this, policy] {
    if (policy.ok()) policy_ = std::make_shared<model::Policy>(*policy);
    replica_->SetPolicy(policy);
  });
}

controller::Controller& Process::core() { return replica_->controller(); }

runtime::Forecaster& Process::forecaster() { return replica_->forecaster(); }

void Process::Kill() {
  replica_.reset();
  inbox_.clear();
}

void Process::Stop() {
  if (std::exchange(stopping_, true)) return;
  Post([this] { replica_->Stop([this] { world_.In(0s, [this] { Kill(); }); }); });
}

Instant& Process::connected(const Request& request) {
  std::string_view purpose = request.verb == kube::Verb::kWatch ? "watches" : "";
  if (request.verb == kube::Verb::kList) purpose = Name(request.kind);
  return connected_.try_emplace(purpose, kNever).first->second;
}

std::unique_ptr<kube::Exchange> Process::Start(kube::HttpRequest request,
                                               kube::Receiver& receiver) {
  return network_.Start(*this, std::move(request), receiver);
}

}  // namespace nlc::sim
