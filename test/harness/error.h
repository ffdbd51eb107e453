// The harness throws when it cannot do what was asked, so that a scenario reads as a plain list of
// steps. GoogleTest reports the exception as the failure of the test.

#ifndef NLC_TEST_HARNESS_ERROR_H_
#define NLC_TEST_HARNESS_ERROR_H_

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace nlc::harness {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace nlc::harness

#endif  // NLC_TEST_HARNESS_ERROR_H_
