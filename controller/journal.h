// What the controller has to say. It does no I/O, so its caller logs the notes, and does with each
// fact what model/facts.cc says.

#ifndef NLC_CONTROLLER_JOURNAL_H_
#define NLC_CONTROLLER_JOURNAL_H_

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>
#include <vector>

#include "base/log.h"
#include "model/facts.h"
#include "model/stats.h"

namespace nlc::controller {

using model::Actor;
using model::Fact;

// A line for the log alone.
struct Note {
  log::Level level;
  std::string_view message;
  log::Fields fields;
};

// Each transition is given the journal, so that no state holds a reference to it.
struct Journal {
  struct Entries {
    std::vector<Note> notes;
    std::vector<Fact> facts;
  };

  void Write(log::Level level, std::string_view message, log::Fields fields = {}) {
    entries.notes.push_back({level, message, std::move(fields)});
  }
  void Info(std::string_view message, log::Fields fields = {}) {
    Write(log::Level::kInfo, message, std::move(fields));
  }
  void Warn(std::string_view message, log::Fields fields = {}) {
    Write(log::Level::kWarning, message, std::move(fields));
  }
  void Record(Fact fact) {
    if (const auto counter = model::RuleOf(fact.kind).counter) stats.*counter += fact.count;
    entries.facts.push_back(std::move(fact));
  }

  // For an invariant whose breach can cost no pod.
  void Expect(bool holds, std::string_view invariant) {
    if (holds) return;
    ++stats.broken_invariants;
    Write(log::Level::kError, "An invariant does not hold", {{"invariant", invariant}});
  }

  Entries entries;
  model::Stats stats;
};

// For an invariant without which the wrong pod could be evicted. A restart loses nothing.
inline void Require(bool holds, std::string_view invariant) {
  if (holds) return;
  fmt::print(stderr, "node-lifecycle-controller: an invariant does not hold: {}\n", invariant);
  std::abort();
}

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_JOURNAL_H_
