// Transposing, broadcasting, slicing and concatenating are all copies between strided arrays.
#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "cpu/strided_loop.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

/// Copies from one operand. In the loop, array 0 is the result and array 1 the operand.
struct Copy {
  StridedLoop loop;
  std::int64_t resultStart = 0;
  std::int64_t operandStart = 0;
};

template <class T>
void copyTile(const T* source, T* target, const StridedLoop::Tile& tile) {
  const std::int64_t columns = tile.columns;
  const std::int64_t targetStep = tile.columnStep[0];
  const std::int64_t sourceStep = tile.columnStep[1];
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    const T* from = source + tile.at(1, row, 0);
    T* to = target + tile.at(0, row, 0);
    if (targetStep == 1 && sourceStep == 1) {
      std::copy_n(from, columns, to);
    } else {
      for (std::int64_t column = 0; column < columns; ++column) to[column * targetStep] = from[column * sourceStep];
    }
  }
}

/// One copy for each operand.
Kernel copyKernel(DType dtype, const std::vector<Copy>& copies) {
  const auto kernelFor = [&]<class T>(T) {
    return Kernel{[copies](const Launch& launch) {
      for (std::size_t operand = 0; operand < copies.size(); ++operand) {
        const Copy& copy = copies[operand];
        copy.loop.forEachTile(*launch.pool, [&](const StridedLoop::Tile& tile) {
          copyTile(launch.operand<T>(operand) + copy.operandStart, launch.result<T>() + copy.resultStart, tile);
        });
      }
    }};
  };
  return dtype == DType::String ? kernelFor(StringCell{}) : visitNumeric(dtype, kernelFor);
}

Kernel gatherKernel(const TensorType& result, const Strides& strides, std::int64_t start = 0) {
  return copyKernel(result.dtype, {{StridedLoop(result.shape, {contiguousStrides(result.shape), strides}), 0, start}});
}

}  // namespace

Kernel prepare(const op::Transpose& op, const Signature& signature) {
  const Strides source = contiguousStrides(signature.operands[0].shape);
  Strides strides{};
  std::ranges::transform(op.axes, strides.begin(), [&](int axis) { return source[axis]; });
  return gatherKernel(signature.result, strides);
}

Kernel prepare(const op::Broadcast& op, const Signature& signature) {
  return gatherKernel(signature.result, broadcastStrides(signature.operands[0].shape, op.shape.rank()));
}

Kernel prepare(const op::Slice& op, const Signature& signature) {
  Strides strides = contiguousStrides(signature.operands[0].shape);
  std::int64_t start = 0;
  for (int axis = 0; axis < op.shape.rank(); ++axis) {
    start += op.starts[axis] * strides[axis];
    strides[axis] *= op.steps[axis];
  }
  return gatherKernel(signature.result, strides, start);
}

Kernel prepare(const op::Concat& op, const Signature& signature) {
  const Strides strides = contiguousStrides(signature.result.shape);
  std::vector<Copy> copies;
  std::int64_t position = 0;
  for (const TensorType& part : signature.operands) {
    copies.push_back({StridedLoop(part.shape, {strides, contiguousStrides(part.shape)}), position * strides[op.axis]});
    position += part.shape[op.axis].value();
  }
  return copyKernel(signature.result.dtype, copies);
}

}  // namespace lamina::detail::cpu
