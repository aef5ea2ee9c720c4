#pragma once

#include <lamina/core/tensor.hpp>

#include <functional>
#include <span>

namespace lamina::detail {

/// A float32 tensor as `sum` leaves a copy of it, each time the op runs. It has no gradient.
Tensor sumAcross(const Tensor& x, std::function<void(std::span<float>)> sum);

}  // namespace lamina::detail
