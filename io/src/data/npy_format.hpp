#pragma once

#include <bit>
#include <string_view>

namespace lamina::detail::npy {

inline constexpr std::string_view magic = "\x93NUMPY";
inline constexpr char nativeOrder = std::endian::native == std::endian::little ? '<' : '>';
inline constexpr char swappedOrder = nativeOrder == '<' ? '>' : '<';

}  // namespace lamina::detail::npy
