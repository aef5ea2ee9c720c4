// Where windows lie in a channels-last tensor.
#pragma once

#include "backends/cpu/product/staged_input.hpp"

#include <array>
#include <cstdint>
#include <vector>

namespace lamina::detail::cpu {

/// A grid of output pixels, and for each one, where it is written and where its window starts.
class PixelGrid {
 public:
  /// The most pixels that a kernel works on at a time.
  static constexpr int blockSize = 96;

  struct Offsets {
    std::array<std::int64_t, blockSize> input;
    std::array<std::int64_t, blockSize> output;
  };

  /// Adds an axis inside those so far. There may be four.
  void addAxis(std::int64_t size, std::int64_t inputStep, std::int64_t outputStep);
  std::int64_t size() const { return size_; }
  /// Whether the pixels are one row with these steps.
  bool isRow(std::int64_t inputStep, std::int64_t outputStep) const {
    return axes_[0].size == size_ && axes_[0].inputStep == inputStep && axes_[0].outputStep == outputStep;
  }
  /// Fills in the offsets of `count` pixels, from number `first` on.
  void locate(std::int64_t first, int count, Offsets& offsets) const;

 private:
  struct Axis {
    std::int64_t size = 1;
    std::int64_t inputStep = 0;
    std::int64_t outputStep = 0;
  };

  std::array<Axis, 4> axes_{};  // innermost first
  std::int64_t size_ = 1;
};

/// The pixels of a convolution or a pool.
PixelGrid windowGrid(const op::Window& window, const StagedInput& input, const Shape& output);

/// Each element of a window, in row-major order, as an offset from its first.
std::vector<std::int64_t> tapOffsets(const op::Window& window, const StagedInput& input);

/// Every sum of one of `outer` and one of `inner`, in row-major order.
std::vector<std::int64_t> outerSum(const std::vector<std::int64_t>& outer, const std::vector<std::int64_t>& inner);

}  // namespace lamina::detail::cpu
