#include "test/sim/bmcs.h"

#include <fmt/format.h>

#include <utility>

namespace nlc::sim {
namespace {

constexpr Duration kGivesUpAfter = 20s;
constexpr Duration kPowerWait = 2s;

class AgentRun final : public fencing::Run {
 public:
  AgentRun(fencing::Agents::Done on_done, int* under_way)
      : done(std::make_shared<fencing::Agents::Done>(std::move(on_done))), under_way_(under_way) {
    if (under_way_ != nullptr) ++*under_way_;
  }
  ~AgentRun() override {
    if (under_way_ != nullptr) --*under_way_;
  }

  const std::shared_ptr<fencing::Agents::Done> done;  // which ends with the agent

 private:
  int* const under_way_;
};

}  // namespace

std::unique_ptr<fencing::Run> Agents::Start(std::string_view /*agent*/, std::string_view node,
                                            Verb verb, Done done) {
  const std::string name(node);
  const bool off = verb == Verb::kOff;
  world_.Note(off ? Line::Kind::kStored : Line::Kind::kHeartbeat, replica_,
              fmt::format("agent of {}: {}", node, off ? "off" : "status"));
  if (off && bmcs_.on_off_call) bmcs_.on_off_call(replica_, name);
  auto run =
      std::make_unique<AgentRun>(std::move(done), off ? &bmcs_.off_calls_under_way[name] : nullptr);

  // The command reaches the BMC halfway through, unless the agent has been killed by then.
  const Duration half = bmcs_.of[name].delay / 2;
  world_.In(half, [this, name, verb, half, weak = std::weak_ptr(run->done)] {
    if (weak.expired()) return;
    const absl::StatusOr<model::Power> answer = Obey(name, verb);
    const Duration rest = verb == Verb::kOff ? half + kPowerWait : half;
    world_.In(answer.ok() ? rest : kGivesUpAfter, [this, weak, answer] {
      post_([weak, answer] {
        if (const auto callback = weak.lock()) (*callback)(answer);
      });
    });
  });
  return run;
}

absl::StatusOr<model::Power> Agents::Obey(const std::string& node, Verb verb) {
  Bmc& bmc = bmcs_.of[node];
  absl::Status failure = absl::UnknownError("it exited with code 1");
  if (bmc.silent || (verb == Verb::kOff && bmc.refuses)) return failure;
  if (verb == Verb::kStatus) {
    const bool on = bmc.miswired ? bmc.spare_is_on : machines_.machine(node).on;
    return on ? model::Power::kOn : model::Power::kOff;
  }
  if (bmc.miswired) {
    bmc.spare_is_on = false;
  } else {
    bmcs_.cut_power(node);
  }
  if (bmc.loses_answers) return failure;
  return model::Power::kOff;
}

}  // namespace nlc::sim
