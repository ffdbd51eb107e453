#ifndef NLC_BASE_FILE_H_
#define NLC_BASE_FILE_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nlc {

// The bytes of a file or pipe. An error names the path, and is kNotFound if nothing is there.
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

// By way of PATH.new, so that a crash leaves the last content whole. An error names the path.
absl::Status ReplaceFile(const std::string& path, std::string_view content);

}  // namespace nlc

#endif  // NLC_BASE_FILE_H_
