// What the GPU's kernels have in common. A kernel is a struct that is called once for each of its threads. The threads
// share nothing and never wait for one another, so the host gives the same results by calling them in any order.
#pragma once

#include "ir/scalar.hpp"

#include <array>
#include <cstdint>

namespace lamina::detail::cuda {

/// The first bad value of a run. Once it has one, the run's other kernels do nothing.
struct Fault {
  enum Kind : std::uint32_t { None, IndexOutOfRange, NotWhole };

  std::uint32_t kind = None;
  float value = 0;
  std::int64_t index = 0;
  std::int64_t size = 0;
  const std::string* origin = nullptr;  ///< Only for the host to read

  LAMINA_ON_ANY_DEVICE void note(const Fault& found) {
#ifdef __CUDA_ARCH__
    if (atomicCAS(&kind, None, found.kind) == None) *this = found;
#else
    if (kind == None) *this = found;
#endif
  }
};

/// The device's addresses for one launch. What the kernel writes comes first.
struct Memory {
  static constexpr std::size_t capacity = 12;

  std::array<std::byte*, capacity> buffers{};
  Fault* fault = nullptr;  ///< Null if nothing in the run can fail

  template <class T = float>
  LAMINA_ON_ANY_DEVICE T* result() const {
    return reinterpret_cast<T*>(buffers[0]);
  }
  template <class T = float>
  LAMINA_ON_ANY_DEVICE const T* operand(int index) const {
    return reinterpret_cast<const T*>(buffers[index + 1]);
  }
  LAMINA_ON_ANY_DEVICE bool hasFailed() const { return fault != nullptr && fault->kind != Fault::None; }
};

/// Calls `visit` with a zero of the type. A string is its address on the host, which a kernel can only move.
template <class Visit>
LAMINA_ON_ANY_DEVICE void withType(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::Float32: return visit(0.0F);
    case DType::Bool: return visit(false);
    case DType::Int32: return visit(std::int32_t{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::String: return visit(std::uintptr_t{});
  }
}

/// Something for each axis, from the innermost on.
using PerAxis = std::array<std::int64_t, Shape::maxRank>;

struct Extent {
  int rank = 0;
  PerAxis sizes{};

  LAMINA_ON_ANY_DEVICE PerAxis positionOf(std::int64_t element) const {
    PerAxis position{};
    for (int axis = 0; axis < Shape::maxRank && axis < rank; ++axis) {
      const std::int64_t rest = axis + 1 < rank ? element / sizes[axis] : 0;
      position[axis] = element - rest * sizes[axis];
      element = rest;
    }
    return position;
  }
};

/// Where a buffer has the elements of an Extent.
struct Layout {
  std::int64_t start = 0;
  PerAxis strides{};

  LAMINA_ON_ANY_DEVICE std::int64_t offsetOf(const PerAxis& position, int rank) const {
    std::int64_t offset = start;
    for (int axis = 0; axis < Shape::maxRank && axis < rank; ++axis) offset += position[axis] * strides[axis];
    return offset;
  }
};

/// An element of a tensor that is seen as (outer, length, inner).
struct Cell {
  LAMINA_ON_ANY_DEVICE Cell(std::int64_t element, std::int64_t length, std::int64_t innerSize)
      : outer(element / innerSize / length), place(element / innerSize % length), inner(element % innerSize) {}

  std::int64_t outer;
  std::int64_t place;
  std::int64_t inner;
};

}  // namespace lamina::detail::cuda
