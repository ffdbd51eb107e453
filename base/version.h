// Which source this program was built from. Link nlc_version.

#ifndef NLC_BASE_VERSION_H_
#define NLC_BASE_VERSION_H_

#include <string_view>

namespace nlc {

// Such as "0.1.0".
std::string_view Version();

// The commit's abbreviated hash, followed by "-dirty" if the tree differed from it. It is "unknown"
// for a copy that is neither a Git checkout nor made by `git archive`.
std::string_view Commit();

}  // namespace nlc

#endif  // NLC_BASE_VERSION_H_
