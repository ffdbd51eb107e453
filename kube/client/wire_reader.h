// Walks protobuf messages in place. Only the decoders include this.

#ifndef NLC_KUBE_CLIENT_WIRE_READER_H_
#define NLC_KUBE_CLIENT_WIRE_READER_H_

#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <type_traits>

#include "base/status.h"

namespace nlc::kube {

inline constexpr std::string_view kEnvelopeMagic("k8s\0", 4);

struct WireField {
  int number = 0;
  std::string_view bytes;  // of a string or a message
  int64_t integer = 0;
};

// Throws protozero::exception on malformed input; call it within CatchMalformed.
template <typename Visitor>
void ForEachField(std::string_view message, const Visitor& visit) {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    WireField field{.number = static_cast<int>(reader.tag())};
    if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      field.integer = reader.get_int64();
    } else {
      reader.skip();
    }
    visit(field);
  }
}

// Where Unpack puts the field with this number: in a variable, or through a function of its bytes.
template <int kNumber, typename Target>
auto Field(Target&& target) {
  return [&target](const WireField& field) {
    if (field.number != kNumber) return false;
    if constexpr (std::is_invocable_v<Target, std::string_view>) {
      target(field.bytes);
    } else if constexpr (std::is_assignable_v<Target, std::string_view>) {
      target = field.bytes;
    } else {
      target = static_cast<std::remove_reference_t<Target>>(field.integer);
    }
    return true;
  };
}

// Reads those fields of a message, and skips the rest.
template <typename... Fields>
void Unpack(std::string_view message, const Fields&... fields) {
  ForEachField(message, [&](const WireField& field) { return (fields(field) || ...); });
}

// The bytes of one field, which are empty if it is absent.
inline std::string_view BytesOfField(std::string_view message, int number) {
  std::string_view bytes;
  ForEachField(message, [&](const WireField& field) {
    if (field.number == number) bytes = field.bytes;
  });
  return bytes;
}

// Runs a function that returns a Status or a StatusOr, and turns protozero's exceptions into one.
template <typename Function>
auto CatchMalformed(std::string_view what, const Function& function) -> decltype(function()) {
  try {
    return function();
  } catch (const protozero::exception& error) {
    return absl::DataLossError(fmt::format("malformed {}: {}", what, error.what()));
  }
}

}  // namespace nlc::kube

#endif  // NLC_KUBE_CLIENT_WIRE_READER_H_
