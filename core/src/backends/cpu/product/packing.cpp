#include "backends/cpu/product/packing.hpp"

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/product/packed_cache.hpp"

#include <algorithm>

namespace lamina::detail::cpu {

PackedLayout::PackedLayout(std::vector<WeightMatrix> matrices) : matrices_(std::move(matrices)), offsets_{0} {
  const int width = routines_.panelWidth;
  for (const WeightMatrix& matrix : matrices_) {
    offsets_.push_back(offsets_.back() + divideRoundingUp(matrix.columns, width) * width * matrix.rows());
  }
}

void PackedLayout::pack(const float* weights, const float* scale, float* packed, ThreadPool& pool) const {
  const int width = routines_.panelWidth;
  for (std::size_t index = 0; index < matrices_.size(); ++index) {
    const WeightMatrix& matrix = matrices_[index];
    // A transposed matrix is read along its columns, which must be long to stream.
    const std::int64_t height = matrix.columnStep == 1 ? bandRows : 8 * bandRows;
    const std::int64_t bands = divideRoundingUp(matrix.segmentLength, height);
    const std::int64_t cost = std::min(height, matrix.segmentLength) * matrix.columns / 4;
    pool.forEach(std::ssize(matrix.segments) * bands, cost, [&](std::int64_t band) {
      const std::int64_t segment = band / bands;
      const std::int64_t row = band % bands * height;
      routines_.pack(
          {weights + matrix.segments[segment] + row * matrix.rowStep, std::min(height, matrix.segmentLength - row),
           matrix.rowStep, matrix.columns, matrix.columnStep, scale != nullptr ? scale + matrix.firstChannel : nullptr,
           packed + offsets_[index] + (segment * matrix.segmentLength + row) * width, matrix.rows() * width});
    });
  }
}

void PackedLayout::packColumns(const float* weights, const float* scale, std::size_t matrix, std::int64_t first,
                               std::int64_t count, float* packed) const {
  const WeightMatrix& whole = matrices_[matrix];
  const int width = routines_.panelWidth;
  const std::int64_t height = whole.columnStep == 1 ? bandRows : whole.segmentLength;
  for (const std::int64_t segment : whole.segments) {
    for (std::int64_t row = 0; row < whole.segmentLength; row += height) {
      const std::int64_t rows = std::min(height, whole.segmentLength - row);
      routines_.pack({weights + segment + row * whole.rowStep + first * whole.columnStep, rows, whole.rowStep, count,
                      whole.columnStep, scale != nullptr ? scale + whole.firstChannel + first : nullptr, packed,
                      whole.rows() * width});
      packed += rows * width;
    }
  }
}

std::vector<std::int64_t> PackedLayout::key() const {
  std::vector<std::int64_t> layout{routines_.panelWidth};
  for (const WeightMatrix& matrix : matrices_) {
    layout.insert(layout.end(), {std::ssize(matrix.segments), matrix.segmentLength, matrix.rowStep, matrix.columnStep,
                                 matrix.columns, matrix.firstChannel});
    layout.insert(layout.end(), matrix.segments.begin(), matrix.segments.end());
  }
  return layout;
}

std::shared_ptr<const float> PackedLayout::packShared(const Tensor& weights, const std::optional<Tensor>& scale) const {
  return cpu::packShared(weights, scale, key(), bytes(),
                         [this](const float* values, const float* factors, float* packed) {
                           ThreadPool thisThread(1);
                           pack(values, factors, packed, thisThread);
                         });
}

}  // namespace lamina::detail::cpu
