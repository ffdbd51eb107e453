// What the controller has to say. It does no I/O, so its caller logs the notes and posts the
// Events.

#ifndef NLC_CONTROLLER_JOURNAL_H_
#define NLC_CONTROLLER_JOURNAL_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/log.h"

namespace nlc::model {}

namespace nlc::controller {

using namespace model;  // NOLINT(google-build-using-namespace)

inline constexpr std::string_view kNodeController = "node-controller";
inline constexpr std::string_view kTaintEvictionController = "taint-eviction-controller";
inline constexpr std::string_view kOurComponent = "node-lifecycle-controller";

struct Event {
  // The control ConfigMap stands for the cluster. The writer knows its name, and the Lease's.
  enum class Subject : uint8_t { kNode, kPod, kControl, kElection };

  Subject subject;
  std::string name_space;
  std::string name;
  std::string uid;
  std::string version;

  std::string_view component;
  bool warning = false;
  std::string_view reason;
  std::string message;
};

struct Note {
  log::Level level;
  std::string_view message;
  log::Fields fields;
};

struct Journal {
  void Info(std::string_view message, log::Fields fields = {}) {
    notes.push_back({log::Level::kInfo, message, std::move(fields)});
  }
  void Warn(std::string_view message, log::Fields fields = {}) {
    notes.push_back({log::Level::kWarning, message, std::move(fields)});
  }

  std::vector<Note> notes;
  std::vector<Event> events;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_JOURNAL_H_
