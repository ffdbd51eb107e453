// A real Prometheus that scrapes some pods every second, and has the chart's alerts.

#ifndef NLC_TEST_DEPLOY_PROMETHEUS_H_
#define NLC_TEST_DEPLOY_PROMETHEUS_H_

#include <string>
#include <vector>

#include "test/harness/client.h"
#include "test/harness/files.h"
#include "test/harness/process.h"

namespace nlc::deploy {

class Prometheus {
 public:
  // The targets get the `job` and `namespace` that a ServiceMonitor would give them.
  Prometheus(const std::vector<std::string>& targets, const std::string& name_space);

  // The array of series that the query gives now. Throws if it is refused.
  harness::Json Query(const std::string& query) const;

  // The array of all rules, with their `name`, `query`, `health` and `state`.
  harness::Json Rules() const;

 private:
  harness::TempDir dir_;
  std::string address_;
  harness::Client client_;
  harness::Process process_;
};

}  // namespace nlc::deploy

#endif  // NLC_TEST_DEPLOY_PROMETHEUS_H_
