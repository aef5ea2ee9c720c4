// The input is seen as (outer, length, inner), and its middle axis is reduced.
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/kernels/scalar.hpp"
#include "backends/cpu/simd/routines.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>
#include <array>

namespace lamina::detail::cpu {
namespace {

using Step = op::Binary::Kind;

struct Reduction {
  Step step;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
};

template <class T>
T reduceSerially(Step step, const T* values, std::int64_t count, std::int64_t stride) {
  T total = count > 0 ? values[0] : T{};
  for (std::int64_t index = 1; index < count; ++index) total = combine(step, total, values[index * stride]);
  return total;
}

class FloatReducer {
 public:
  FloatReducer(const Reduction& reduction, bool average)
      : reduction_(reduction), divisor_(average ? static_cast<float>(reduction.length) : 1) {}

  void operator()(const Launch& launch) const {
    const std::int64_t length = reduction_.length;
    const std::int64_t inner = reduction_.inner;
    const std::int64_t strips = divideRoundingUp(inner, stripWidth);
    launch.pool->forEach(reduction_.outer * strips, length * std::min(inner, stripWidth) / 4, [&](std::int64_t task) {
      const std::int64_t column = task % strips * stripWidth;
      const std::int64_t columns = std::min(stripWidth, inner - column);
      const float* source = launch.operand(0) + task / strips * length * inner + column;
      float* target = launch.result() + task / strips * inner + column;
      if (inner == 1) {
        *target = reduceContiguous(source, length);
      } else {
        reduceRows(source, length, columns, target);
      }
      for (std::int64_t index = 0; index < columns; ++index) target[index] /= divisor_;
    });
  }

 private:
  static constexpr std::int64_t stripWidth = 256;

  // Both work by halves, so that a sum's rounding error grows with the logarithm of its length.
  void reduceRows(const float* source, std::int64_t rows, std::int64_t columns, float* total) const {
    constexpr std::int64_t longestRun = 64;
    const std::int64_t stride = reduction_.inner;
    if (rows <= longestRun) return routines_.across(reduction_.step, source, rows, stride, columns, total);
    std::array<float, 2 * stripWidth> halves;
    reduceRows(source, rows / 2, columns, halves.data());
    reduceRows(source + rows / 2 * stride, rows - rows / 2, columns, halves.data() + stripWidth);
    routines_.across(reduction_.step, halves.data(), 2, stripWidth, columns, total);
  }

  float reduceContiguous(const float* source, std::int64_t count) const {
    constexpr std::int64_t longestRun = 2048;
    if (count <= longestRun) return routines_.along(reduction_.step, source, count);
    const std::int64_t half = divideRoundingUp(count / 2, longestRun) * longestRun;
    return combine(reduction_.step, reduceContiguous(source, half), reduceContiguous(source + half, count - half));
  }

  Reduction reduction_;
  float divisor_;
  simd::Reductions routines_ = simd::reductions();
};

Step stepOf(op::Reduce::Kind kind) {
  if (kind == op::Reduce::Kind::Max) return Step::Maximum;
  if (kind == op::Reduce::Kind::Product) return Step::Multiply;
  return kind == op::Reduce::Kind::Min ? Step::Minimum : Step::Add;
}

}  // namespace

Kernel prepare(const op::Reduce& op, const Signature& signature) {
  const Shape& shape = signature.operands[0].shape;
  const Reduction reduction{stepOf(op.kind), shape.slice(0, op.first).elementCount(),
                            shape.slice(op.first, op.last).elementCount(), shape.slice(op.last).elementCount()};
  if (signature.result.dtype == DType::Float32) return {FloatReducer(reduction, op.kind == op::Reduce::Kind::Mean)};
  return visitNumeric(signature.result.dtype, [&]<class T>(T) {
    return Kernel{[reduction](const Launch& launch) {
      const std::int64_t inner = reduction.inner;
      launch.pool->forEach(reduction.outer * inner, reduction.length, [&](std::int64_t index) {
        const T* source = launch.operand<T>(0) + index / inner * reduction.length * inner + index % inner;
        launch.result<T>()[index] = reduceSerially(reduction.step, source, reduction.length, inner);
      });
    }};
  });
}

}  // namespace lamina::detail::cpu
