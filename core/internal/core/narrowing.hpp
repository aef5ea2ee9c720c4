// How far the products with a model's weights may round their operands.
#pragma once

#include <lamina/core/precision.hpp>

#include <cstdint>
#include <map>

namespace lamina::detail {

/// A leave, not an order: a device keeps more precision where less would be no faster.
struct Narrowing {
  ComputePrecision precision = ComputePrecision::Float32;
  // For int8, the range of the product's input. Without one, only the weights are rounded.
  float low = 0;
  float high = 0;

  friend bool operator==(const Narrowing&, const Narrowing&) = default;
};

/// By the storage id of a weight, for the products whose right operand is made from it.
using Narrowings = std::map<std::uint64_t, Narrowing>;

}  // namespace lamina::detail
