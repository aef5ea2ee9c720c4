#include "backends/cpu/product/geometry.hpp"

#include "core/memory.hpp"

#include <algorithm>

namespace lamina::detail::cpu {

void PixelGrid::addAxis(std::int64_t size, std::int64_t inputStep, std::int64_t outputStep) {
  size_ *= size;
  if (axes_[0].inputStep == size * inputStep && axes_[0].outputStep == size * outputStep) {
    size *= axes_[0].size;  // the two make one longer row
  } else {
    std::ranges::rotate(axes_, axes_.end() - 1);
  }
  axes_[0] = {size, inputStep, outputStep};
}

void PixelGrid::locate(std::int64_t first, int count, Offsets& offsets) const {
  for (int done = 0; done < count;) {
    std::int64_t input = 0;
    std::int64_t output = 0;
    std::int64_t rest = first + done;
    for (std::size_t axis = 0; rest != 0; rest /= axes_[axis++].size) {
      input += rest % axes_[axis].size * axes_[axis].inputStep;
      output += rest % axes_[axis].size * axes_[axis].outputStep;
    }
    const Axis& row = axes_[0];
    for (std::int64_t left = row.size - (first + done) % row.size; left > 0 && done < count; --left, ++done) {
      offsets.input[done] = input;
      offsets.output[done] = output;
      input += row.inputStep;
      output += row.outputStep;
    }
  }
}

PixelGrid windowGrid(const op::Window& window, const StagedInput& input, const Shape& output) {
  const Strides outputStrides = contiguousStrides(output);
  PixelGrid grid;
  for (int axis = 0; axis <= std::ssize(window); ++axis) {
    const int stride = axis == 0 || output[axis] == 1 ? 1 : window[axis - 1].stride;
    grid.addAxis(output[axis].value(), input.strides()[axis] * stride, outputStrides[axis]);
  }
  return grid;
}

std::vector<std::int64_t> tapOffsets(const op::Window& window, const StagedInput& input) {
  std::vector<std::int64_t> offsets{0};
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    checkMemoryBudget((Dim(offsets.size()) * window[axis].size * sizeof(std::int64_t)).value(), "a window");
    std::vector<std::int64_t> along(window[axis].size);
    for (std::int64_t tap = 0; tap < window[axis].size; ++tap) {
      along[tap] = tap * window[axis].dilation * input.strides()[axis + 1];
    }
    offsets = outerSum(offsets, along);
  }
  return offsets;
}

std::vector<std::int64_t> outerSum(const std::vector<std::int64_t>& outer, const std::vector<std::int64_t>& inner) {
  std::vector<std::int64_t> sums;
  sums.reserve(outer.size() * inner.size());
  for (const std::int64_t first : outer) {
    for (const std::int64_t second : inner) sums.push_back(first + second);
  }
  return sums;
}

}  // namespace lamina::detail::cpu
