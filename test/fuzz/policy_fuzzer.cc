#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/status.h"
#include "base/strings.h"
#include "kube/objects/objects.h"
#include "policy/policy_file.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto file = nlc::policy::ParsePolicy({reinterpret_cast<const char*>(data), size});
  if (!file.ok()) {
    const std::string_view error = nlc::Message(file.status());
    if (error.empty() || nlc::Printable(error) != error) std::abort();
    return 0;
  }
  const nlc::kube::StringMap labels = {{"cores", "16"}, {"site", "edge"}};
  for (const nlc::model::Pool& pool : file->policy.pools) pool.selector.Matches(labels);
  return 0;
}
