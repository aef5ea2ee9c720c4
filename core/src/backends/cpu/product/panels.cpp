#include "backends/cpu/product/panels.hpp"

#include <algorithm>

namespace lamina::detail::cpu {

Panels::Panels(const simd::Products& routines, MatrixView source, std::int64_t depth, std::int64_t columns,
               float* memory)
    : routines_(&routines), panels_(memory), depth_(depth) {
  routines.pack(
      {source.first, depth, source.rowStep, columns, source.columnStep, nullptr, memory, depth * routines.panelWidth});
}

void Panels::multiply(MatrixView left, Span rows, Span depths, Span columns, const Target& target) const {
  const bool isContiguous = left.columnStep == 1;
  std::array<std::int64_t, PixelGrid::blockSize> taps;
  const std::int64_t tapCount = isContiguous ? 1 : depths.count();
  for (std::int64_t tap = 0; tap < tapCount; ++tap) taps.at(tap) = (depths.first + tap) * left.columnStep;
  // The inner loop finds each panel from the depth that it is given, so it can take only one of a part of the depth.
  const std::int64_t width = routines_->panelWidth;
  const std::int64_t columnsAtOnce = depths.count() == depth_ ? columns.count() : width;

  for (std::int64_t row = rows.first; row < rows.last; row += PixelGrid::blockSize) {
    const int count = static_cast<int>(std::min<std::int64_t>(PixelGrid::blockSize, rows.last - row));
    PixelGrid::Offsets offsets;
    for (int index = 0; index < count; ++index) {
      offsets.input[index] = (row + index) * left.rowStep;
      offsets.output[index] = (row + index) * target.rowStep;
    }
    for (std::int64_t column = columns.first; column < columns.last; column += columnsAtOnce) {
      float* const output = target.first + column;
      routines_->multiply({{left.first, offsets.input.data(), offsets.output.data(), count,
                            std::span(taps).first(tapCount), std::min(columnsAtOnce, columns.last - column)},
                           isContiguous ? depths.count() : 1,
                           panels_ + column * depth_ + depths.first * width,
                           {.output = output, .residual = target.isAddedTo ? output : nullptr}});
    }
  }
}

}  // namespace lamina::detail::cpu
