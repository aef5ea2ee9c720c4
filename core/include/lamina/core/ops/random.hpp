// Random tensors. Each call gives new numbers, which `setRandomSeed` decides. In a layer's `forward`, a loss or a
// TrainStep, each run does.
#pragma once

#include <lamina/core/tensor.hpp>

#include <cstdint>

LAMINA_BEGIN_PUBLIC
namespace lamina::ops {

/// From `low` up to, but without, `high`.
Tensor randomUniform(const Shape& shape, float low = 0, float high = 1);
/// The same for whole numbers, as int32. There may be at most 2^24 to choose from.
Tensor randomInteger(const Shape& shape, std::int32_t low, std::int32_t high);
Tensor randomNormal(const Shape& shape, float mean = 0, float stddev = 1);

}  // namespace lamina::ops
LAMINA_END_PUBLIC
