// Waiting for conditions, and doing many things at once.

#ifndef NLC_TEST_HARNESS_WAIT_H_
#define NLC_TEST_HARNESS_WAIT_H_

#include <cstddef>
#include <functional>
#include <string_view>

#include "base/time.h"

namespace nlc::harness {

// Long enough for a busy machine. Only a failing test waits this long.
inline constexpr Duration kPatience = 60s;

// Whether `condition` became true in time.
bool Eventually(const std::function<bool()>& condition, Duration timeout = kPatience);

// The same, but throws "waited 1m0s for <what>" if it did not.
void WaitFor(std::string_view what, const std::function<bool()>& condition,
             Duration timeout = kPatience);

// Whether `condition` stayed true throughout `period`.
bool Consistently(const std::function<bool()>& condition, Duration period);

// Lets time pass, for a fault that has to last or to show that nothing happens.
void SleepFor(Duration period);

// Runs a program's `body` and returns its exit code. Ctrl-C and its like make every wait throw, so
// that the stack unwinds and cleans up.
int RunInterruptibly(const std::function<void()>& body);

// Calls `work` with each index below `count` on a few threads, and rethrows the first exception.
void ParallelFor(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_WAIT_H_
