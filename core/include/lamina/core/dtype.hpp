#pragma once

#include <lamina/core/public.h>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// The type of a tensor's elements. Mixed operands are promoted as in Keras: booleans to integers, int32 to int64,
/// and any of those to float32.
enum class DType : std::uint8_t { Bool, Int32, Int64, Float32, String };

/// Keras' name for it, such as "float32".
std::string_view toString(DType dtype);

/// A C++ type that a tensor can hold.
template <class T>
concept Element = std::same_as<T, bool> || std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t> ||
                  std::same_as<T, float> || std::same_as<T, std::string>;

template <Element T>
inline constexpr DType dtypeOf = std::same_as<T, bool>           ? DType::Bool
                                 : std::same_as<T, std::int32_t> ? DType::Int32
                                 : std::same_as<T, std::int64_t> ? DType::Int64
                                 : std::same_as<T, float>        ? DType::Float32
                                                                 : DType::String;

}  // namespace lamina
LAMINA_END_PUBLIC
