// Carries out the commands of a timeline on a simulated cluster.

#ifndef NLC_TEST_TIMELINES_SCRIPT_H_
#define NLC_TEST_TIMELINES_SCRIPT_H_

#include <map>
#include <string>
#include <vector>

#include "test/sim/cluster.h"

namespace nlc::timelines {

class Script {
 public:
  using Words = std::vector<std::string>;

  Script();

  // Returns the lines that belong under the command. Throws if it makes no sense.
  std::vector<std::string> Run(const std::string& command);

 private:
  // Each returns false if the verb is not one of its own.
  bool ChangeObjects(const std::string& verb, const std::string& name, const Words& details);
  bool DriveKubelet(const std::string& verb, const std::string& node, const Words& details);
  bool DriveMachine(const std::string& verb, const std::string& name, const Words& details);
  bool DriveReplica(const std::string& verb, const std::string& name, const Words& details);
  bool DriveFaults(const std::string& verb, const Words& words);

  std::vector<std::string> RunUntil(const std::string& time, bool with_times);
  void AddNode(const std::string& name, const Words& details);
  void AddServer(const std::string& name, const Words& details);
  void StartReplica(const std::string& name, const Words& flags);
  std::string AddressOf(const std::optional<std::string>& name);
  std::vector<std::string> Count(const std::string& what);
  // The one that was started last, of those that run.
  const sim::Process& Newest() const;

  sim::Cluster cluster_{{}};
  size_t transcribed_ = 0;
  std::vector<std::string> shown_;
  std::map<std::string, int> lists_;   // by kind, since they were last counted
  std::map<std::string, int> writes_;  // the same
  std::map<int64_t, int> requests_;    // the same, by ten seconds since the start
};

}  // namespace nlc::timelines

#endif  // NLC_TEST_TIMELINES_SCRIPT_H_
