// Kubernetes' protobuf, written by hand with Kubernetes' field numbers, so that a wrong number in
// wire.proto cannot agree with itself.

#ifndef NLC_TEST_UNIT_KUBE_CLIENT_ENCODE_H_
#define NLC_TEST_UNIT_KUBE_CLIENT_ENCODE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nlc::encode {

inline std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value > 127; value >>= 7U) bytes += static_cast<char>(value | 128U);
  return bytes + static_cast<char>(value);
}

inline std::string Field(unsigned number, std::string_view bytes) {
  return Varint((number << 3U) | 2U) + Varint(bytes.size()) + std::string(bytes);
}

inline std::string Number(unsigned number, int64_t value) {
  return Varint(number << 3U) + Varint(static_cast<uint64_t>(value));
}

inline std::string Meta(std::string_view name, std::string_view uid, std::string_view version,
                        const std::string& more = "") {
  return Field(1, Field(1, name) + Field(5, uid) + Field(6, version) + more);
}

inline std::string Status(int code, std::string_view message, std::string_view reason = "",
                          std::string_view details = "") {
  return Field(2, "Failure") + Field(3, message) + Field(4, reason) + Field(5, details) +
         Number(6, code);
}

inline std::string Envelope(std::string_view object) {
  return std::string("k8s\0", 4) + Field(1, Field(1, "v1") + Field(2, "Kind")) + Field(2, object) +
         Field(3, "") + Field(4, "");
}

inline std::string FrameLength(size_t size) {
  return {static_cast<char>(size >> 24U), static_cast<char>(size >> 16U),
          static_cast<char>(size >> 8U), static_cast<char>(size)};
}

inline std::string Frame(std::string_view type, std::string_view object) {
  const std::string event = Field(1, type) + Field(2, Field(1, Envelope(object)));
  return FrameLength(event.size()) + event;
}

inline std::string Page(std::string_view version, const std::vector<std::string>& items,
                        std::string_view next_page = "") {
  std::string list = Field(1, Field(2, version) + Field(3, next_page));
  for (const std::string& item : items) list += Field(2, item);
  return Envelope(list);
}

}  // namespace nlc::encode

#endif  // NLC_TEST_UNIT_KUBE_CLIENT_ENCODE_H_
