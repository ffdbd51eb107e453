// Reads a policy as people keep it: in a policy file, or in a values file of the chart.

#ifndef NLC_POLICY_VALUES_FILE_H_
#define NLC_POLICY_VALUES_FILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "policy/policy_file.h"

namespace nlc::policy {

struct KeptPolicy {
  PolicyFile file;
  std::string text;  // as a policy file, so without the other values, which may be secret
  bool in_values = false;
  bool for_companion = false;  // by the values' `mode`
};

// Errors name the path, and the line in that file.
absl::StatusOr<KeptPolicy> ReadPolicyOrValues(const std::string& path);

}  // namespace nlc::policy

#endif  // NLC_POLICY_VALUES_FILE_H_
