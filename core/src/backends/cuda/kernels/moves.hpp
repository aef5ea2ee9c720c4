// Kernels that choose where elements go.
#pragma once

#include "backends/cuda/kernels/memory.hpp"

namespace lamina::detail::cuda::kernels {

/// A thread for each 32 bits.
struct Zero {
  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t word, const Memory& memory) const {
    memory.result<std::uint32_t>()[word] = 0;
  }
};

/// A thread for each element of the extent.
struct Move {
  DType dtype{};
  Extent extent{};
  Layout source{};
  Layout target{};

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const PerAxis position = extent.positionOf(element);
    withType(dtype, [&]<class T>(T) {
      memory.result<T>()[target.offsetOf(position, extent.rank)] =
          memory.operand<T>(0)[source.offsetOf(position, extent.rank)];
    });
  }
};

/// A thread for each element of the result. A negative margin crops.
struct Pad {
  DType dtype{};
  PadMode mode{};
  float value = 0;
  Extent result{};
  PerAxis inputSizes{};
  PerAxis before{};

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const PerAxis position = result.positionOf(element);
    std::int64_t at = 0;
    for (int axis = result.rank - 1; axis >= 0 && at != outside; --axis) {
      const std::int64_t source = paddedSource(position[axis] - before[axis], inputSizes[axis], mode);
      at = source == outside ? outside : at * inputSizes[axis] + source;
    }
    withType(dtype, [&]<class T>(T) {
      memory.result<T>()[element] = at == outside ? convert<T>(value) : memory.operand<T>(0)[at];
    });
  }
};

/// Checks each index, and counts it from the start.
struct ResolveIndices {
  std::int64_t size = 0;
  bool countsFromEnd = false;
  const std::string* origin = nullptr;

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t place, const Memory& memory) const {
    const std::int64_t index = memory.operand<std::int64_t>(0)[place];
    if (index < (countsFromEnd ? -size : 0) || index >= size) {
      memory.fault->note({.kind = Fault::IndexOutOfRange, .index = index, .size = size, .origin = origin});
    } else {
      memory.result<std::int64_t>()[place] = index < 0 ? index + size : index;
    }
  }
};

/// A table of (outer, size, inner), and `count` of its slices.
struct Slices {
  DType dtype{};
  std::int64_t size = 0;
  std::int64_t inner = 0;
  std::int64_t count = 0;
};

/// Operands: the table, and resolved indices. A thread for each element of the slices.
struct Gather {
  Slices slices{};

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const Cell cell(element, slices.count, slices.inner);
    const std::int64_t row = cell.outer * slices.size + memory.operand<std::int64_t>(1)[cell.place];
    withType(slices.dtype,
             [&]<class T>(T) { memory.result<T>()[element] = memory.operand<T>(0)[row * slices.inner + cell.inner]; });
  }
};

/// Operands: the slices, resolved indices, and the order that sorts those. A thread for each element of the slices. Of
/// those with one index only the last writes, so that sums need no atomics and repeat exactly.
struct Scatter {
  Slices slices{};
  bool adds = false;

  LAMINA_ON_ANY_DEVICE void operator()(std::int64_t element, const Memory& memory) const {
    const Cell cell(element, slices.count, slices.inner);
    const auto* const order = memory.operand<std::int32_t>(2);
    const auto indexAt = [&](std::int64_t place) { return memory.operand<std::int64_t>(1)[order[place]]; };
    const auto source = [&](std::int64_t place) {
      return (cell.outer * slices.count + order[place]) * slices.inner + cell.inner;
    };
    const std::int64_t index = indexAt(cell.place);
    if (cell.place + 1 < slices.count && indexAt(cell.place + 1) == index) return;
    const std::int64_t target = (cell.outer * slices.size + index) * slices.inner + cell.inner;
    if (!adds) {
      return withType(slices.dtype,
                      [&]<class T>(T) { memory.result<T>()[target] = memory.operand<T>(0)[source(cell.place)]; });
    }
    float total = 0;
    for (std::int64_t place = cell.place; place >= 0 && indexAt(place) == index; --place)
      total += memory.operand(0)[source(place)];
    memory.result()[target] = total;
  }
};

}  // namespace lamina::detail::cuda::kernels
