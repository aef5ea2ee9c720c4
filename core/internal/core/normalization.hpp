#pragma once

#include <lamina/core/tensor.hpp>

#include <optional>
#include <vector>

namespace lamina::detail {

struct Normalizing {
  std::vector<int> axes;  ///< At least one
  float epsilon = 0;
  bool isCentred = true;  ///< Otherwise the mean is taken for zero
  // These broadcast against the input.
  std::optional<Tensor> scale{};
  std::optional<Tensor> shift{};
};

/// The moments keep the axes, with a size of 1.
struct Normalized {
  Tensor values;
  Tensor mean;
  Tensor variance;
};

/// (x - mean) / sqrt(variance + epsilon) * scale + shift, as one op.
Normalized normalize(const Tensor& x, const Normalizing& options);

}  // namespace lamina::detail
