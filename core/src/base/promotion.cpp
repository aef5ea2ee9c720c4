#include "core/promotion.hpp"

#include <lamina/core/error.hpp>

#include <array>

namespace lamina::detail {

DType promote(DType left, DType right) {
  using enum DType;
  struct Promotion {
    DType narrower;
    DType other;
    DType result;
  };
  // Keras' rules, for each pair of different numeric types.
  constexpr std::array<Promotion, 6> table{{{Bool, Int32, Int32},
                                            {Bool, Int64, Int64},
                                            {Bool, Float32, Float32},
                                            {Int32, Int64, Int64},
                                            {Int32, Float32, Float32},
                                            {Int64, Float32, Float32}}};
  if (left == right && left != String) return left;
  for (const auto& [narrower, other, result] : table) {
    if ((left == narrower && right == other) || (left == other && right == narrower)) return result;
  }
  throw ValueError("expected numbers, but got a tensor of strings");
}

}  // namespace lamina::detail
