// Ops that turn each row, along the last axis, into a row of the same length.
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/kernels/scalar.hpp"
#include "backends/cpu/simd/routines.hpp"
#include "core/tensor_access.hpp"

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
