#include "cmd/node-lifecycle-controller/logging.h"

#include <spdlog/async.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <future>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/time.h"

namespace nlc::cmd {
namespace {

constexpr int kDebugVerbosity = 4;
constexpr size_t kQueuedLines = 2048;
constexpr Duration kLongestFlush = 2s;

constexpr const char* kTextPattern = "%Y-%m-%dT%H:%M:%S.%eZ %-7l %v";
constexpr const char* kJsonPattern = R"({"ts":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})";

// In the order of log::Level.
constexpr std::array kSpdlogLevels = {spdlog::level::debug, spdlog::level::info,
                                      spdlog::level::warn, spdlog::level::err};

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

std::string JsonMembers(std::string_view message, const log::Fields& fields) {
  std::string members = R"("msg":)" + JsonString(message);
  for (const log::Field& field : fields) {
    members += fmt::format(",{}:{}", JsonString(field.key), JsonString(field.value));
  }
  return members;
}

// spdlog's own writes through stdio, whose lock exit() would wait for while stderr is blocked.
class StderrSink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 protected:
  void sink_it_(const spdlog::details::log_msg& entry) override {
    spdlog::memory_buf_t line;
    formatter_->format(entry, line);
    for (std::string_view rest(line.data(), line.size()); !rest.empty();) {
      const ssize_t count = write(STDERR_FILENO, rest.data(), rest.size());
      if (count <= 0) return;  // there is nowhere to report it
      rest.remove_prefix(static_cast<size_t>(count));
    }
  }
  void flush_() override {}
};

// Its thread blocks every signal: SIGTERM is the event loop's, and SIGPIPE must not end the
// program.
std::shared_ptr<spdlog::details::thread_pool> StartWriter() {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous);
  auto writer = std::make_shared<spdlog::details::thread_pool>(kQueuedLines, 1);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return writer;
}

}  // namespace

Logging::Logging(const LogOptions& options) : writer_(StartWriter()) {
  const auto logger = std::make_shared<spdlog::async_logger>(
      "", std::make_shared<StderrSink>(), writer_, spdlog::async_overflow_policy::overrun_oldest);
  logger->set_pattern(options.json ? kJsonPattern : kTextPattern, spdlog::pattern_time_type::utc);
  logger->set_level(options.verbosity >= kDebugVerbosity ? spdlog::level::debug
                                                         : spdlog::level::info);
  log::SetSink([this, logger, format = options.json ? JsonMembers : log::FormatText](
                   log::Level level, std::string_view message, const log::Fields& fields) {
    const spdlog::level::level_enum severity = kSpdlogLevels[static_cast<size_t>(level)];
    if (!logger->should_log(severity)) return;
    logger->log(severity, spdlog::string_view_t(format(message, fields)));
    log::DroppedLines() = writer_->overrun_counter();
  });
}

Logging::~Logging() {
  log::SetSink(nullptr);
  // Destroying the writer waits for its queue to drain, however long that takes.
  std::packaged_task<void()> drain([writer = std::move(writer_)]() mutable { writer.reset(); });
  const std::future<void> drained = drain.get_future();
  std::thread drainer(std::move(drain));
  if (drained.wait_for(kLongestFlush) == std::future_status::ready) {
    drainer.join();
  } else {
    drainer.detach();
  }
}

}  // namespace nlc::cmd
