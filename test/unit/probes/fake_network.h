// A Network with no sockets, on time that moves only when told to. A machine goes by the last two
// bytes of its address.

#ifndef NLC_TEST_UNIT_PROBES_FAKE_NETWORK_H_
#define NLC_TEST_UNIT_PROBES_FAKE_NETWORK_H_

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "probes/network.h"
#include "test/unit/base/manual_scheduler.h"

namespace nlc::probes {

inline std::string AddressOf(int machine) {
  return fmt::format("10.0.{}.{}", machine / 256, machine % 256);
}

class FakeNetwork final : public Network {
 public:
  static constexpr uint16_t kKubeletPort = 10250;

  enum class State : uint8_t { kListens, kRefuses, kSilent, kHangsUp, kProxied, kNoDescriptor };
  struct Try {
    int machine;
    uint16_t port;
    Instant time;
  };

  std::unique_ptr<Connection> Connect(const IpAddress& address, uint16_t port,
                                      std::function<void(Event)> on_event) override {
    return std::make_unique<Line>(*this, (address.bytes[2] * 256) + address.bytes[3], port,
                                  std::move(on_event));
  }
  std::unique_ptr<Connection> Check(const IpAddress& address, const kube::ReadinessCheck& check,
                                    std::function<void(bool)> on_done) override {
    return Connect(address, check.port,
                   [done = std::move(on_done)](Event event) { done(event == Event::kOpened); });
  }
  size_t capacity() const override { return room; }

  // A connection that is open falls silent, resumes or ends as a real one would.
  void Set(int machine, State state) {
    states_[machine] = state;
    for (Line* line : lines_) line->OnChange(machine, state);
  }

  // New tries succeed, while an open connection still waits for its next keep-alive.
  void Heal(int machine) { states_[machine] = State::kListens; }

  void Pass(Duration time) {
    const Instant end = clock.Now() + time;
    while (clock.NextTimer() <= end) {
      clock.Advance(std::max(clock.NextTimer(), clock.Now()) - clock.Now());
    }
    clock.Advance(end - clock.Now());
  }

  int TriesOf(int machine, uint16_t port = kKubeletPort) const {
    return static_cast<int>(std::ranges::count_if(
        tries, [&](const Try& made) { return made.machine == machine && made.port == port; }));
  }
  size_t open() const { return lines_.size(); }

  ManualScheduler clock;
  size_t room = 20'000;
  std::vector<Try> tries;

 private:
  class Line final : public Connection {
   public:
    Line(FakeNetwork& network, int machine, uint16_t port, std::function<void(Event)> on_event)
        : network_(network),
          machine_(machine),
          on_event_(std::move(on_event)),
          timer_(network.clock, [this] { Deliver(); }) {
      network.tries.push_back({machine, port, network.clock.Now()});
      network.lines_.insert(this);
      const State state = network.states_[machine];
      if (state == State::kSilent) return;
      const bool opens =
          state == State::kProxied || (port >= kKubeletPort && state != State::kRefuses);
      next_ = opens ? Event::kOpened : Event::kRefused;
      if (state == State::kNoDescriptor) next_ = Event::kCouldNotTry;
      timer_.ArmIn(1ms);
    }
    ~Line() override { network_.lines_.erase(this); }

    void OnChange(int machine, State state) {
      if (machine != machine_ || !open_ || (state == State::kListens && !silent_)) return;
      next_ = Event::kClosed;
      if (state == State::kSilent) next_ = Event::kLate;
      if (state == State::kListens) next_ = Event::kResumed;
      const Duration until_keep_alive = silent_ ? kKeepAliveInterval : 0s;
      timer_.ArmIn(state == State::kSilent ? kLateAfter : until_keep_alive);
    }

   private:
    void Deliver() {
      const Event event = next_;
      silent_ = event == Event::kLate || event == Event::kSilent;
      if (event == Event::kLate) {
        next_ = Event::kSilent;
        timer_.ArmIn(kSilentAfter - kLateAfter);
      }
      open_ = event == Event::kOpened || event == Event::kResumed || silent_;
      if (network_.states_[machine_] == State::kHangsUp) OnChange(machine_, State::kHangsUp);
      const auto on_event = on_event_;  // it may destroy this
      on_event(event);
    }

    FakeNetwork& network_;
    const int machine_;
    const std::function<void(Event)> on_event_;
    Event next_ = Event::kOpened;
    bool open_ = false;
    bool silent_ = false;
    Timer timer_;
  };

  std::map<int, State> states_;
  std::set<Line*> lines_;
};

}  // namespace nlc::probes

#endif  // NLC_TEST_UNIT_PROBES_FAKE_NETWORK_H_
