// Each machine's BMC, and the fence agents through which a replica reaches them.

#ifndef NLC_TEST_SIM_BMCS_H_
#define NLC_TEST_SIM_BMCS_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "fencing/agents.h"
#include "test/sim/machines.h"
#include "test/sim/world.h"

namespace nlc::sim {

struct Bmc {
  bool works() const { return !silent && !miswired && !refuses && !loses_answers; }

  bool silent = false;
  bool refuses = false;        // to switch the machine off
  bool loses_answers = false;  // to "off", though it obeys
  bool miswired = false;       // its options name a spare machine, which is no node
  bool spare_is_on = false;
  Duration delay = 200ms;  // of an answer; switching off takes two seconds more
};

struct Bmcs {
  std::map<std::string, Bmc, std::less<>> of;  // by node; a missing one works
  std::function<void(const std::string& node)> cut_power;
  // These are for checks. A call has ended once its Run is destroyed.
  std::function<void(const std::string& replica, const std::string& node)> on_off_call;
  std::map<std::string, int> off_calls_under_way;  // by node
};

class Agents final : public fencing::Agents {
 public:
  // `post` runs a task on the replica's event loop.
  Agents(World& world, const Machines& machines, Bmcs& bmcs, std::string replica,
         std::function<void(std::function<void()>)> post)
      : world_(world),
        machines_(machines),
        bmcs_(bmcs),
        replica_(std::move(replica)),
        post_(std::move(post)) {}

  std::unique_ptr<fencing::Run> Start(std::string_view agent, std::string_view node, Verb verb,
                                      Done done) override;

 private:
  absl::StatusOr<model::Power> Obey(const std::string& node, Verb verb);

  World& world_;
  const Machines& machines_;
  Bmcs& bmcs_;
  const std::string replica_;
  const std::function<void(std::function<void()>)> post_;
};

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_BMCS_H_
