// Ops that turn each row, along the last axis, into a row of the same length.
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/simd/routines.hpp"
#include "core/tensor_access.hpp"
#include "ir/scalar.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace lamina::detail::cpu {
namespace {

template <class T, class Result = T, class Transform>
Kernel mapRows(const Signature& signature, Transform transform) {
  const Shape& shape = signature.result.shape;
  return {[rows = shape.slice(0, -1).elementCount(), length = shape.back().value(), transform](const Launch& launch) {
    launch.pool->forEach(rows, 4 * length, [&](std::int64_t row) {
      transform(launch.operand<T>(0) + row * length, launch.result<Result>() + row * length, length);
    });
  }};
}

template <class T>
void orderOf(const T* row, std::int32_t* order, std::int64_t length) {
  std::iota(order, order + length, 0);
  // Ties go by position, since a stable sort would allocate.
  const auto rank = [row](std::int32_t at) { return std::tuple(isNan(row[at]), isNan(row[at]) ? T{} : row[at], at); };
  std::sort(order, order + length, [&](std::int32_t left, std::int32_t right) { return rank(left) < rank(right); });
}

}  // namespace

// The definition works on many very short rows at once.
bool suits(const op::Softmax& /*op*/, std::span<const TensorType> operands) {
  const Shape& shape = operands[0].shape;
  return shape.back().value() > 4 || shape.slice(0, -1).elementCount() < 256;
}

bool suits(const op::Normalization& op, std::span<const TensorType> operands) {
  const Shape& shape = operands[0].shape;
  const auto isRow = [&](const TensorType& weight) {
    return weight.shape.rank() > 0 && weight.shape.rank() <= shape.rank() && weight.shape.back() == shape.back() &&
           weight.shape.product() == shape.back();
  };
  constexpr std::int64_t longest = 1 << 14;  // for sums that are not taken by halves
  return op.axes.size() == 1 && shape.resolveAxis(op.axes[0]) == shape.rank() - 1 && shape.back().value() > 4 &&
         shape.back().value() <= longest && std::ranges::all_of(operands.subspan(1), isRow);
}

Kernel prepare(const op::Normalization& op, const Signature& signature) {
  const Shape& shape = signature.result.shape;
  return {[op, rows = shape.slice(0, -1).elementCount(), length = shape.back().value(),
           normalize = simd::reductions().normalize](const Launch& launch) {
    const float* const scale = op.hasScale ? launch.operand(1) : nullptr;
    const float* const shift = op.hasShift ? launch.operand(op.hasScale ? 2 : 1) : nullptr;
    if (!op.isCentred) *launch.result(1) = 0;
    launch.pool->forEach(rows, length, [&](std::int64_t row) {
      const auto [mean, variance] =
          normalize(op, launch.operand(0) + row * length, scale, shift, launch.result() + row * length, length);
      if (op.isCentred) launch.result(1)[row] = mean;
      launch.result(2)[row] = variance;
    });
  }};
}

Kernel prepare(const op::Softmax& op, const Signature& signature) {
  return mapRows<float>(
      signature, [op, softmax = simd::reductions().softmax](const float* row, float* result, std::int64_t length) {
        softmax(row, result, length, op.logarithm);
      });
}

Kernel prepare(const op::CumSum& /*op*/, const Signature& signature) {
  return visitNumeric(signature.result.dtype, [&]<class T>(T) {
    return mapRows<T>(signature, [](const T* row, T* result, std::int64_t length) {
      std::partial_sum(row, row + length, result, [](T a, T b) { return combine(op::Binary::Kind::Add, a, b); });
    });
  });
}

Kernel prepare(const op::Sort& op, const Signature& signature) {
  return visitNumeric(signature.operands[0].dtype, [&]<class T>(T) {
    if (op.givesOrder) return mapRows<T, std::int32_t>(signature, orderOf<T>);
    return mapRows<T>(signature, [](const T* row, T* result, std::int64_t length) {
      T* const end = std::copy_n(row, length, result);
      std::sort(result, std::partition(result, end, [](T value) { return !isNan(value); }));
    });
  });
}

}  // namespace lamina::detail::cpu
