// What the ops mean for one element, where C++'s own operators would be undefined or would lose a NaN.
#pragma once

#include "core/op.hpp"

#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>

#ifdef __CUDACC__
#define LAMINA_ON_ANY_DEVICE __host__ __device__
#else
#define LAMINA_ON_ANY_DEVICE
#endif

namespace lamina::detail {

template <class T>
LAMINA_ON_ANY_DEVICE bool isNan(T value) {
  if constexpr (std::floating_point<T>) {
    return std::isnan(value);
  } else {
    return false;
  }
}

/// Floats saturate as they become integers, and NaN becomes 0.
template <class To, class From>
LAMINA_ON_ANY_DEVICE To convert(From value);

/// The remainder with the sign of the divisor.
template <class T>
LAMINA_ON_ANY_DEVICE T flooredRemainder(T left, T right) {
  T rest{};
  if constexpr (std::floating_point<T>) {
    rest = std::fmod(left, right);
  } else if (right != 0 && right != -1) {
    rest = left % right;
  }
  return rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

template <class T>
LAMINA_ON_ANY_DEVICE T flooredQuotient(T left, T right) {
  if constexpr (std::floating_point<T>) {
    return std::floor(left / right);
  } else {
    if (right == 0 || right == -1) {
      return static_cast<T>(static_cast<std::uint64_t>(left) * static_cast<std::uint64_t>(right));
    }
    return left / right - (flooredRemainder(left, right) != left % right ? 1 : 0);
  }
}

/// Integers wrap around.
template <class T>
[[gnu::always_inline]] LAMINA_ON_ANY_DEVICE inline T combine(op::Binary::Kind kind, T left, T right) {
  using Wide = std::conditional_t<std::integral<T>, std::uint64_t, T>;
  using Signed = std::conditional_t<std::integral<T>, std::int64_t, T>;
  const auto a = static_cast<Wide>(left);
  const auto b = static_cast<Wide>(right);
  switch (kind) {
    case op::Binary::Kind::Add: return static_cast<T>(a + b);
    case op::Binary::Kind::Subtract: return static_cast<T>(a - b);
    case op::Binary::Kind::Multiply: return static_cast<T>(Wide{a * b});
    case op::Binary::Kind::Maximum: return left > right || isNan(left) ? left : right;
    case op::Binary::Kind::Minimum: return left < right || isNan(left) ? left : right;
    case op::Binary::Kind::FloorDivide: return static_cast<T>(flooredQuotient<Signed>(left, right));
    case op::Binary::Kind::Mod: return static_cast<T>(flooredRemainder<Signed>(left, right));
    case op::Binary::Kind::Power: return convert<T>(std::pow(static_cast<double>(left), static_cast<double>(right)));
    case op::Binary::Kind::Atan2: return convert<T>(std::atan2(static_cast<float>(left), static_cast<float>(right)));
    case op::Binary::Kind::Divide: break;
  }
  return static_cast<T>(static_cast<float>(left) / static_cast<float>(right));  // only floats are divided
}

template <class To, class From>
LAMINA_ON_ANY_DEVICE To convert(From value) {
  if constexpr (std::same_as<To, bool>) {
    return value != From{};
  } else {
    if constexpr (std::floating_point<From> && std::integral<To>) {
      if (std::isnan(value)) return 0;
      if (value <= static_cast<From>(std::numeric_limits<To>::min())) return std::numeric_limits<To>::min();
      if (value >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
    }
    return static_cast<To>(value);
  }
}

/// Where padding is a constant.
inline constexpr std::int64_t outside = -1;

/// The element of an axis of `size` that padding puts at any `index`, or `outside`.
LAMINA_ON_ANY_DEVICE inline std::int64_t paddedSource(std::int64_t index, std::int64_t size, PadMode mode) {
  if (index >= 0 && index < size) return index;
  const auto wrap = [index](std::int64_t period) { return (index % period + period) % period; };
  switch (mode) {
    case PadMode::Circular: return wrap(size);
    case PadMode::Replication: return index < 0 ? 0 : size - 1;
    case PadMode::Reflection: return size == 1 ? 0 : size - 1 - std::abs(wrap(2 * (size - 1)) - (size - 1));
    case PadMode::Constant:
    case PadMode::Zero: break;
  }
  return outside;
}

}  // namespace lamina::detail
