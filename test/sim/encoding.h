// Objects in the forms in which an API server sends them.

#ifndef NLC_TEST_SIM_ENCODING_H_
#define NLC_TEST_SIM_ENCODING_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "test/sim/object.h"

namespace nlc::sim {

std::string EncodeObject(const Object& object);
std::string EncodeList(std::span<const ObjectRef> items, uint64_t version,
                       std::string_view next_page);
// What tells one error from another, beside its code.
struct Why {
  std::string_view reason;
  std::optional<std::string_view> cause;
  std::string_view field;
};
std::string EncodeStatus(int code, std::string_view message, const Why& why = {});
// `body` comes from EncodeObject or EncodeStatus.
std::string EncodeFrame(std::string_view type, std::string body);

}  // namespace nlc::sim

#endif  // NLC_TEST_SIM_ENCODING_H_
