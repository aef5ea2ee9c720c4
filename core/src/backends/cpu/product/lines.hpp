#pragma once

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/simd/routines.hpp"

#include <array>

namespace lamina::detail::cpu {

/// The output of a window that keeps the channels apart, cut into runs along its lines. Inputs of lower rank gain axes
/// of size 1.
class Lines {
 public:
  struct Run {
    simd::Line line;           ///< But for its destination
    std::int64_t outputStart;  ///< Of the line's pixel 0
  };

  Lines(const op::Window& window, const Shape& input, const Shape& output);

  std::int64_t runs() const { return runs_; }
  std::int64_t runCost() const { return runCost_; }
  std::int64_t sampleSize() const { return sampleSize_; }

  /// The `weights` may be null.
  Run runAt(std::int64_t index, const float* input, const float* weights) const;

 private:
  static constexpr std::int64_t longestRun = 128;

  struct Axis {
    op::WindowAxis window{};
    std::int64_t inputSize = 1;
    std::int64_t outputSize = 1;
    std::int64_t inputStep = 0;
    std::int64_t weightStep = 0;

    /// Also moves the line's input and weights on to the first tap that is inside.
    simd::Line::Reach reach(std::int64_t position, simd::Line& line) const;
  };

  std::int64_t channels_;
  std::array<Axis, 3> axes_;
  std::int64_t sampleSize_;
  std::int64_t runsPerLine_;
  std::int64_t runs_;
  std::int64_t runCost_;
};

}  // namespace lamina::detail::cpu
