#ifndef NLC_CMD_NODE_LIFECYCLE_CONTROLLER_LOGGING_H_
#define NLC_CMD_NODE_LIFECYCLE_CONTROLLER_LOGGING_H_

#include <memory>

namespace spdlog::details {
class thread_pool;  // NOLINT(readability-identifier-naming): their name
}  // namespace spdlog::details

namespace nlc::cmd {

struct LogOptions {
  bool json = false;
  int verbosity = 0;
};

// Sends the log to stderr for as long as it lives. Make it before any thread that logs, and destroy
// it after them. A thread of its own does the writing, so a blocked stderr costs lines, never time.
class Logging {
 public:
  explicit Logging(const LogOptions& options);
  Logging(const Logging&) = delete;
  Logging& operator=(const Logging&) = delete;
  // Writes what is queued, but gives up on a stderr that stays blocked.
  ~Logging();

 private:
  std::shared_ptr<spdlog::details::thread_pool> writer_;
};

}  // namespace nlc::cmd

#endif  // NLC_CMD_NODE_LIFECYCLE_CONTROLLER_LOGGING_H_
