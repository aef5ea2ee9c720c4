// Random shapes and tensors for the properties of `forAll`, which straddle the vector widths and the tile sizes.
#pragma once

#include "support/support.hpp"

#include <algorithm>

namespace lamina::test {

template <class T>
T oneOf(std::initializer_list<T> choices) {
  return std::data(choices)[pick(0, static_cast<int>(choices.size()) - 1)];
}

/// The last axis is often longer than a vector.
inline Shape anyShape(int leastRank, int mostRank) {
  Shape shape;
  for (int left = pick(leastRank, mostRank); left > 0; --left) shape.append(pick(1, left == 1 ? 37 : 4));
  return shape;
}

inline Tensor anyValues(const Shape& shape) { return noise(shape, pick(0, 1000)); }

inline Tensor anyNumbers(const Shape& shape) {
  const DType dtype = oneOf({DType::Float32, DType::Float32, DType::Int32, DType::Int64, DType::Bool});
  const Tensor values = anyValues(shape) * 3;
  return dtype == DType::Float32 ? values : ops::cast(ops::cast(values, DType::Int32), dtype);
}

/// One that broadcasts to `shape`.
inline Shape thinned(const Shape& shape) {
  Shape thin = shape.slice(pick(0, 2) == 0 ? pick(0, shape.rank()) : 0);
  for (int axis = 0; axis < thin.rank(); ++axis) thin[axis] = pick(0, 2) == 0 ? 1 : thin[axis];
  return thin;
}

inline std::vector<int> anyAmounts(int count, int least, int most) {
  std::vector<int> amounts(count);
  std::ranges::generate(amounts, [&] { return pick(least, most); });
  return amounts;
}

/// A batch of inputs that a random window fits in.
struct Spatial {
  int rank = pick(1, 3);
  std::vector<int> sizes = anyAmounts(rank, 1, rank == 3 ? 2 : 4);
  std::vector<int> strides = anyAmounts(rank, 1, 3);
  std::vector<int> dilations = anyAmounts(rank, 1, 2);
  Padding padding = oneOf({Padding::Valid, Padding::Same});
  DataFormat format = oneOf({DataFormat::ChannelsLast, DataFormat::ChannelsLast, DataFormat::ChannelsFirst});

  Tensor input(int channels, int slack) const {
    Shape shape{pick(1, 2)};
    for (int axis = 0; axis < rank; ++axis) {
      shape.append((padding == Padding::Valid ? (sizes[axis] - 1) * dilations[axis] : 0) +
                   pick(1, slack / rank / rank + 2));
    }
    return ops::moveAxis(anyValues(shape + Shape{channels}), -1, format == DataFormat::ChannelsFirst ? 1 : -1);
  }

  Tensor kernel(int inputs, int outputs) const {
    Shape shape;
    for (const int size : sizes) shape.append(size);
    return anyValues(shape + Shape{inputs, outputs});
  }
};

}  // namespace lamina::test
