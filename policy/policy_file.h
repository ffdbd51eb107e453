// Reads the policy file, whose format docs/reference/policy.md describes.

#ifndef NLC_POLICY_POLICY_FILE_H_
#define NLC_POLICY_POLICY_FILE_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "model/policy.h"

namespace nlc::policy {

// Parsing happens on the event loop, so these also bound how long a reload can delay a verdict.
inline constexpr size_t kMaxPolicyBytes = size_t{64} << 10U;
inline constexpr size_t kMaxPools = 256;
// A kubelet whose connection has died takes this long to notice, and is mute meanwhile.
inline constexpr Duration kLongestHealthySilence = 45s;

struct PolicyFile {
  model::Policy policy;
  std::vector<std::string> warnings;  // about what is allowed but probably a mistake
  std::vector<std::string> advice;    // for whoever checks the file, and not for the log
  // Notices that are named as proofs. A check refuses them, but a stored file must still load.
  std::vector<std::string> ignored_proofs;
};

// An error or a warning is one printable line, which begins "line N: " where there is one.
absl::StatusOr<PolicyFile> ParsePolicy(std::string_view text);

struct KeptPolicy {
  PolicyFile file;
  std::string text;  // as a policy file, so without the other values, which may be secret
  bool in_values = false;
  bool for_companion = false;  // by the values' `mode`
};

// Reads a policy file, or a values file of the chart. Its errors also name the path.
absl::StatusOr<KeptPolicy> ReadPolicyOrValues(const std::string& path);

}  // namespace nlc::policy

#endif  // NLC_POLICY_POLICY_FILE_H_
