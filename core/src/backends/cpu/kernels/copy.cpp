// Transposing, broadcasting, slicing and concatenating are all copies between strided arrays.
#include "backends/cpu/kernels/short_copy.hpp"
#include "backends/cpu/kernels/strided_loop.hpp"
#include "backends/cpu/simd/routines.hpp"
#include "core/memory.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>
#include <array>

namespace lamina::detail::cpu {
namespace {

/// View 0 of the loop is in the result, and view 1 in an operand.
StridedLoop copying(const View& from, const View& to) {
  // Where a row is scattered in memory, short rows let the next row find the same cache lines.
  constexpr std::int64_t tileElements = 8192;
  constexpr std::int64_t scatteredRow = 64;
  int last = from.shape.rank() - 1;
  while (last > 0 && from.shape[last] == 1) --last;
  const bool isScattered = last >= 0 && std::max(std::abs(from.strides[last]), to.strides[last]) > 1;
  return {{to, from}, tileElements, isScattered ? scatteredRow : tileElements, StridedLoop::Order::Any};
}

template <class T>
void copyTile(const T* source, T* target, const StridedLoop::Tile& tile, const simd::Copies& routines) {
  const std::int64_t columns = tile.columns;
  const std::int64_t targetStep = tile.columnStep[0];
  const std::int64_t sourceStep = tile.columnStep[1];
  if constexpr (std::same_as<T, float>) {
    if (targetStep == 1 && sourceStep > 1 && tile.rowStep[1] == 1) {
      return routines.transpose(source + tile.start[1], sourceStep, columns, tile.rows, target + tile.start[0],
                                tile.rowStep[0]);
    }
  }
  // Copied, or each write of bytes would make the compiler read them again.
  const auto [rows, sourceStart, sourceRow, targetStart, targetRow] =
      std::array{tile.rows, tile.start[1], tile.rowStep[1], tile.start[0], tile.rowStep[0]};
  for (std::int64_t row = 0; row < rows; ++row) {
    const T* from = source + sourceStart + row * sourceRow;
    T* to = target + targetStart + row * targetRow;
    if (targetStep == 1 && sourceStep == 1) {
      copyShort(from, columns, to);
    } else {
      for (std::int64_t column = 0; column < columns; ++column) to[column * targetStep] = from[column * sourceStep];
    }
  }
}

/// One copy for each operand.
Kernel copyKernel(DType dtype, const std::vector<StridedLoop>& copies) {
  const auto kernelFor = [&]<class T>(T) {
    return Kernel{[copies, routines = simd::copies()](const Launch& launch) {
      for (std::size_t operand = 0; operand < copies.size(); ++operand) {
        copies[operand].forEachTile(*launch.pool, [&](const StridedLoop::Tile& tile) {
          copyTile(launch.operand<T>(operand), launch.result<T>(), tile, routines);
        });
      }
    }};
  };
  return dtype == DType::String ? kernelFor(StringCell{}) : visitNumeric(dtype, kernelFor);
}

template <class Op>
Kernel viewKernel(const Op& op, const Signature& signature) {
  return copyKernel(signature.result.dtype,
                    {copying(viewOf(op, signature.operands[0].shape), View::whole(signature.result.shape))});
}

}  // namespace

Kernel prepare(const op::Transpose& op, const Signature& signature) { return viewKernel(op, signature); }
Kernel prepare(const op::Broadcast& op, const Signature& signature) { return viewKernel(op, signature); }
Kernel prepare(const op::Slice& op, const Signature& signature) { return viewKernel(op, signature); }

Kernel prepare(const op::Concat& op, const Signature& signature) {
  const Strides strides = contiguousStrides(signature.result.shape);
  std::vector<StridedLoop> copies;
  std::int64_t position = 0;
  for (const TensorType& part : signature.operands) {
    copies.push_back(copying(View::whole(part.shape), {part.shape, strides, position * strides[op.axis]}));
    position += part.shape[op.axis].value();
  }
  return copyKernel(signature.result.dtype, copies);
}

}  // namespace lamina::detail::cpu
