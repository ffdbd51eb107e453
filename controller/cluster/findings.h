// What the replicas tell each other of their probes, through the annotations of one ConfigMap. Each
// replica has one, which it writes when it changes and removes when it has nothing to say:
//
//   IDENTITY
//   NODE THAT IT RUNS ON
//   lost worker-1 3534451200123456
//   answers worker-7 3534451207654321
//
// The number identifies the node's last heartbeat. So the next makes a line stale, and a replica
// that has died needs nobody to notice that.

#ifndef NLC_CONTROLLER_CLUSTER_FINDINGS_H_
#define NLC_CONTROLLER_CLUSTER_FINDINGS_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "controller/action.h"
#include "controller/attempt.h"
#include "controller/settings.h"
#include "model/probes.h"

namespace nlc::controller {

// A report that this replica wants to make.
struct OwnReport {
  // In the order in which they are given room.
  enum class Kind : uint8_t {
    kObjection,  // it answers, though another replica has lost it
    kLoss,       // of a node whose pods may yet be withdrawn
    kRemark,     // only for `explain`
  };

  Kind kind;
  bool lost = false;
  int64_t heartbeat = 0;

  bool operator==(const OwnReport&) const = default;
};

class Findings {
 public:
  explicit Findings(const Settings& settings);

  // Returns the nodes of which something new is said.
  std::vector<Symbol> OnChange(kube::ConfigMapRef config_map);
  void OnLoaded() { loaded_ = true; }
  void OnOwnReport(const Symbol& node, const std::optional<OwnReport>& report);

  // By every replica, this one too. Some of it may be stale.
  std::span<const model::Report> About(std::string_view node) const;

  // The write that would bring the ConfigMap up to date, if one may be sent now.
  std::optional<PublishFindings> TakeWrite(Instant now);
  void OnSent(const Action& action) { attempt_.OnSent(action); }
  void OnOutcome(const Action& action, const Outcome& outcome, Instant now);
  Instant next_write() const;

  // Empty while the exchange works.
  std::string_view error() const { return loaded_ ? *attempt_.error() : kNotLoaded; }

 private:
  static constexpr std::string_view kNotLoaded = "the findings ConfigMap has not been read";

  std::optional<std::string> Text() const;

  Settings settings_;
  std::string key_;
  kube::ConfigMapRef config_map_;
  std::map<std::string, std::vector<model::Report>, std::less<>> by_node_;
  std::map<std::string, OwnReport, std::less<>> own_reports_;
  bool loaded_ = false;
  bool outdated_ = true;
  // A replica begins by removing the others' annotations, as that of its predecessor is among them.
  // Those that are alive write theirs again at once.
  bool has_swept_ = false;
  Instant not_before_ = kLongAgo;
  Attempt attempt_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_FINDINGS_H_
