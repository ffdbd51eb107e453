#ifndef NLC_KUBE_OBJECTS_SELECTOR_H_
#define NLC_KUBE_OBJECTS_SELECTOR_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/objects/objects.h"

namespace nlc::kube {

// A Kubernetes label selector. Without requirements it matches everything.
struct Selector {
  struct Requirement {
    enum class Operator : uint8_t { kIn, kNotIn, kExists, kDoesNotExist, kGreaterThan, kLessThan };

    // Whether Kubernetes would accept the key, and these values with this operator.
    absl::Status Validate() const;

    std::string key;
    Operator op = Operator::kIn;
    std::vector<std::string> values;
  };

  bool Matches(const StringMap& labels) const;

  std::vector<Requirement> requirements;
};

inline constexpr size_t kMaxSelectorBytes = 16384;

// Reads the syntax of `kubectl get -l`, such as "pool=edge,tier notin (a, b),!spot".
absl::StatusOr<Selector> ParseSelector(std::string_view text);

}  // namespace nlc::kube

#endif  // NLC_KUBE_OBJECTS_SELECTOR_H_
