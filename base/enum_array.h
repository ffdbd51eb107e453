#ifndef NLC_BASE_ENUM_ARRAY_H_
#define NLC_BASE_ENUM_ARRAY_H_

#include <array>
#include <cstddef>

namespace nlc {

// An array with one element for each value of an enum that counts from zero.
template <typename Enum, typename T, size_t kSize>
struct EnumArray : std::array<T, kSize> {
  using std::array<T, kSize>::operator[];
  constexpr T& operator[](Enum key) { return (*this)[static_cast<size_t>(key)]; }
  constexpr const T& operator[](Enum key) const { return (*this)[static_cast<size_t>(key)]; }
};

}  // namespace nlc

#endif  // NLC_BASE_ENUM_ARRAY_H_
