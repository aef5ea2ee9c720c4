#pragma once

#include "core/op.hpp"

#include <cstdint>
#include <vector>

namespace lamina::detail {

/// Each output position along a resized axis is a weighted sum of `taps` input positions.
struct ResizeTable {
  ResizeTable(const op::Resize& op, std::int64_t inputSize);

  std::int64_t taps;
  std::vector<std::int64_t> sources;
  std::vector<float> weights;
};

}  // namespace lamina::detail
