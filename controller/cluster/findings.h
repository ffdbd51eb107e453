// What the replicas tell each other of their probes, through the annotations of one ConfigMap. Each
// replica keeps one annotation up to date, and removes it when it has nothing to report:
//
//   IDENTITY
//   NODE THAT IT RUNS ON
//   lost worker-1 3534451200123456
//   answers worker-7 3534451207654321
//   pods-silent worker-8 3534451203141592
//
// The number identifies the node's last heartbeat. The next heartbeat makes the line stale, so the
// reports of a dead replica expire by themselves.

#ifndef NLC_CONTROLLER_CLUSTER_FINDINGS_H_
#define NLC_CONTROLLER_CLUSTER_FINDINGS_H_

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
    kObjection,  // the machine answers, though another replica has lost it
    kLoss,       // of a node whose pods may yet be withdrawn, or about a pod network
    kRemark,     // only for `explain`
  };

  Kind kind;
  bool lost = false;
  int64_t heartbeat = 0;
  model::PodsFinding pods = model::PodsFinding::kUnknown;

  bool operator==(const OwnReport&) const = default;
};

class Findings {
 public:
  explicit Findings(const Settings& settings);

  // Returns the nodes whose reports have changed.
  std::vector<Symbol> OnChange(kube::ConfigMapRef config_map);
  void OnLoaded() { loaded_ = true; }
  void OnOwnReport(const Symbol& node, const std::optional<OwnReport>& report);

  // The reports of every replica, this one included. Some may be stale.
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
  // A starting replica removes all other replicas' annotations, as its predecessor's is among them.
  // The replicas that are alive write theirs again at once.
  bool has_swept_ = false;
  Instant not_before_ = kLongAgo;
  Attempt attempt_;
};

}  // namespace nlc::controller

#endif  // NLC_CONTROLLER_CLUSTER_FINDINGS_H_
