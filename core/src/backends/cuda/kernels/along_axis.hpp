// Kernels that work along one axis, with a thread for each element of the result. A long axis takes several launches.
#pragma once

#include "backends/cuda/kernels/memory.hpp"

namespace lamina::detail::cuda::kernels {

/// From (outer, length, inner) to (outer, parts, inner). The parts interleave, so that neighbours read side by side.
struct Reduce {
  DType dtype{};
  op::Binary::Kind kind{};
  std::int64_t length = 0;
  std::int64_t parts = 1;
  std::int64_t inner = 1;
  float divisor = 1;  ///< For floats

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const Cell cell(element, parts, inner);
    withType(dtype, [&]<class T>(T total) {
      for (std::int64_t place = cell.place; place < length; place += parts) {
        const T value = memory.operand<T>(0)[(cell.outer * length + place) * inner + cell.inner];
        total = place == cell.place ? value : combine(kind, total, value);
      }
      if constexpr (std::floating_point<T>) total /= divisor;
      memory.result<T>()[element] = total;
    });
  }
};

/// Where each element of a row is the sum of the latest `span` inputs, it makes that `fanIn` times as many.
struct WidenSums {
  static constexpr std::int64_t fanIn = 16;

  DType dtype{};
  std::int64_t length = 0;
  std::int64_t span = 1;

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const std::int64_t earlier = element % length / span;
    withType(dtype, [&]<class T>(T total) {
      for (std::int64_t term = earlier < fanIn ? earlier : fanIn - 1; term >= 0; --term) {
        total = combine(op::Binary::Kind::Add, total, memory.operand<T>(0)[element - term * span]);
      }
      memory.result<T>()[element] = total;
    });
  }
};

/// Operands: rows of keys and, unless `width` is 1, int32 positions that sort each run of that many. It gives those for
/// runs of twice as many. NaNs come last, and ties go by position.
struct MergeRuns {
  DType dtype{};
  std::int64_t length = 0;
  std::int64_t width = 1;

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const std::int64_t place = element % length;
    const std::int64_t row = element - place;
    const auto positionAt = [&](std::int64_t at) {
      return width == 1 ? static_cast<std::int32_t>(at) : memory.operand<std::int32_t>(1)[row + at];
    };
    const std::int64_t run = place / width;
    const std::int64_t other = (run ^ 1) * width;
    const std::int32_t own = positionAt(place);
    std::int64_t low = other;
    withType(dtype, [&]<class T>(T) {
      const T* const keys = memory.operand<T>(0) + row;
      for (std::int64_t high = other + width < length ? other + width : length; low < high;) {
        const std::int64_t middle = (low + high) / 2;
        if (precedes(keys, positionAt(middle), own)) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
    });
    memory.result<std::int32_t>()[row + place - run % 2 * width + (low - other)] = own;
  }

 private:
  template <class T>
  LAMINA_ON_ANY_DEVICE static bool precedes(const T* keys, std::int32_t left, std::int32_t right) {
    if (isNan(keys[left]) != isNan(keys[right])) return isNan(keys[right]);
    return keys[left] < keys[right] || (!(keys[right] < keys[left]) && left < right);
  }
};

/// Operands: rows, and the int32 positions to take from each.
struct Arrange {
  DType dtype{};
  std::int64_t length = 0;

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const std::int64_t source = element - element % length + memory.operand<std::int32_t>(1)[element];
    withType(dtype, [&]<class T>(T) { memory.result<T>()[element] = memory.operand<T>(0)[source]; });
  }
};

/// Operands: the input, and the sources and the weights of a ResizeTable.
struct Resize {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t inner = 1;
  std::int64_t taps = 1;

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const Cell cell(element, to, inner);
    float total = 0;
    for (std::int64_t tap = cell.place * taps; tap < (cell.place + 1) * taps; ++tap) {
      const std::int64_t row = cell.outer * from + memory.operand<std::int64_t>(1)[tap];
      total += memory.operand(2)[tap] * memory.operand(0)[row * inner + cell.inner];
    }
    memory.result()[element] = total;
  }
};

}  // namespace lamina::detail::cuda::kernels
