#pragma once

#include "layers/function.hpp"

#include <map>

namespace lamina::detail {

/// One number in each of a function's Probes.
using Series = std::vector<std::int64_t>;

bool isSteady(const Series& series);

/// Finds how numbers follow from the sizes of a Function's values, and adds the nodes that compute them.
class SizeFormulas {
 public:
  explicit SizeFormulas(Function& function) : function_(&function) {}

  void noteAxis(const Argument& value, int axis, const Series& sizes);
  Argument sizeOfAxis(const Argument& value, int axis);

  /// A constant, or an int32 scalar: a product of sizes, times a factor, plus an offset or over a divisor.
  std::optional<Argument> find(const Series& wanted);

 private:
  struct Axis {
    Argument value;
    int axis;
    Series sizes;
  };

  std::optional<Argument> fromProduct(const Series& wanted, const std::vector<std::size_t>& factors);

  Function* function_;
  std::vector<Axis> axes_;  // whose sizes all vary, and differ
  std::map<Series, Argument> found_;
};

}  // namespace lamina::detail
