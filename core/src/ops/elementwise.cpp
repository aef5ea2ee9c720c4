#include <lamina/core/ops/elementwise.hpp>
#include <lamina/core/ops/layout.hpp>

#include "core/fail.hpp"
#include "core/ids.hpp"
#include "core/random.hpp"
#include "ops/rules.hpp"
#include "ops/scan.hpp"

#include <algorithm>

namespace lamina {

Tensor Operand::integer(std::int64_t number) {
  // The narrowest type, so that a literal does not widen the tensor beside it.
  if (std::in_range<std::int32_t>(number)) return Tensor::of<std::int32_t>({}, {static_cast<std::int32_t>(number)});
  return Tensor::of<std::int64_t>({}, {number});
}

Tensor detail::mayBeIds(const Tensor& x) { return ops::logicalOr(ops::greaterEqual(x, 0), ops::lessEqual(x, -1)); }

Tensor detail::toIds(const Tensor& x, DType dtype) {
  const bool truncates = x.dtype() == DType::Float32 && (dtype == DType::Int32 || dtype == DType::Int64);
  return truncates ? apply(op::Cast{dtype, true}, {x}, {x.shape(), dtype}) : ops::cast(x, dtype);
}

namespace ops {

using namespace detail;

namespace {

using Arithmetic = op::Binary::Kind;
using Comparison = op::Compare::Kind;
using Function = op::Unary::Kind;

/// Computes in the operands' common dtype, or in `narrowest` if that is wider.
Tensor arithmetic(Arithmetic kind, const Operand& left, const Operand& right, DType narrowest) {
  const Tensor& a = left.tensor();
  const Tensor& b = right.tensor();
  const DType dtype = promote(promote(a.dtype(), b.dtype()), narrowest);
  return apply(op::Binary{kind}, {cast(a, dtype), cast(b, dtype)}, {broadcastShapes(a.shape(), b.shape()), dtype});
}

Tensor compare(Comparison kind, const Operand& left, const Operand& right) {
  const Tensor& a = left.tensor();
  const Tensor& b = right.tensor();
  const DType dtype = promote(a.dtype(), b.dtype());
  return apply(op::Compare{kind}, {cast(a, dtype), cast(b, dtype)},
               {broadcastShapes(a.shape(), b.shape()), DType::Bool});
}

}  // namespace

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.dtype() == DType::String || dtype == DType::String) {
    fail<ValueError>("cannot convert {} to {}", toString(x.dtype()), toString(dtype));
  }
  return apply(op::Cast{dtype}, {x}, {x.shape(), dtype});
}

Tensor add(const Operand& left, const Operand& right) { return arithmetic(Arithmetic::Add, left, right, DType::Int32); }

Tensor subtract(const Operand& left, const Operand& right) {
  return arithmetic(Arithmetic::Subtract, left, right, DType::Int32);
}

Tensor multiply(const Operand& left, const Operand& right) {
  return arithmetic(Arithmetic::Multiply, left, right, DType::Int32);
}

Tensor divide(const Operand& left, const Operand& right) {
  return arithmetic(Arithmetic::Divide, left, right, DType::Float32);
}

Tensor floorDivide(const Operand& left, const Operand& right) {
  return arithmetic(Arithmetic::FloorDivide, left, right, DType::Int32);
}

Tensor mod(const Operand& left, const Operand& right) { return arithmetic(Arithmetic::Mod, left, right, DType::Int32); }

Tensor power(const Operand& base, const Operand& exponent) {
  return arithmetic(Arithmetic::Power, base, exponent, DType::Int32);
}

Tensor arctan2(const Operand& y, const Operand& x) { return arithmetic(Arithmetic::Atan2, y, x, DType::Float32); }

Tensor maximum(const Operand& left, const Operand& right) {
  return arithmetic(Arithmetic::Maximum, left, right, DType::Bool);
}

Tensor minimum(const Operand& left, const Operand& right) {
  return arithmetic(Arithmetic::Minimum, left, right, DType::Bool);
}

Tensor equal(const Operand& left, const Operand& right) { return compare(Comparison::Equal, left, right); }
Tensor notEqual(const Operand& left, const Operand& right) { return logicalNot(equal(left, right)); }
Tensor less(const Operand& left, const Operand& right) { return compare(Comparison::Less, left, right); }
Tensor lessEqual(const Operand& left, const Operand& right) { return compare(Comparison::LessEqual, left, right); }
Tensor greater(const Operand& left, const Operand& right) { return less(right, left); }
Tensor greaterEqual(const Operand& left, const Operand& right) { return lessEqual(right, left); }

Tensor logicalAnd(const Tensor& left, const Tensor& right) {
  return minimum(cast(left, DType::Bool), cast(right, DType::Bool));
}

Tensor logicalOr(const Tensor& left, const Tensor& right) {
  return maximum(cast(left, DType::Bool), cast(right, DType::Bool));
}

Tensor logicalNot(const Tensor& x) { return equal(x, Tensor::of<bool>({}, {false})); }

Tensor where(const Tensor& condition, const Operand& ifTrue, const Operand& ifFalse) {
  const Tensor& a = ifTrue.tensor();
  const Tensor& b = ifFalse.tensor();
  const DType dtype = promote(a.dtype(), b.dtype());
  const Shape shape = broadcastShapes(condition.shape(), broadcastShapes(a.shape(), b.shape()));
  return apply(op::Select{}, {cast(condition, DType::Bool), cast(a, dtype), cast(b, dtype)}, {shape, dtype});
}

Tensor negative(const Tensor& x) { return x * -1; }
Tensor square(const Tensor& x) { return x * x; }
Tensor abs(const Tensor& x) { return x.dtype() == DType::Float32 ? applyUnary({Function::Abs}, x) : maximum(x, -x); }
Tensor sqrt(const Tensor& x) { return applyUnary({Function::Sqrt}, x); }
Tensor rsqrt(const Tensor& x) { return 1.0F / sqrt(x); }
Tensor exp(const Tensor& x) { return applyUnary({Function::Exp}, x); }
Tensor log(const Tensor& x) { return applyUnary({Function::Log}, x); }
Tensor tanh(const Tensor& x) { return applyUnary({Function::Tanh}, x); }

Tensor log1p(const Tensor& x) { return applyUnary({Function::Log1p}, x); }
Tensor expm1(const Tensor& x) { return applyUnary({Function::Expm1}, x); }
Tensor sin(const Tensor& x) { return applyUnary({Function::Sin}, x); }
Tensor cos(const Tensor& x) { return applyUnary({Function::Cos}, x); }
Tensor erf(const Tensor& x) { return applyUnary({Function::Erf}, x); }
Tensor floor(const Tensor& x) { return applyUnary({Function::Floor}, x); }
Tensor ceil(const Tensor& x) { return -floor(-x); }
Tensor round(const Tensor& x) { return x.dtype() == DType::Float32 ? applyUnary({Function::Round}, x) : x; }
Tensor sign(const Tensor& x) { return where(greater(x, 0), 1, where(less(x, 0), -1, stopGradient(x))); }

Tensor clip(const Tensor& x, float low, float high) {
  if (!(low <= high)) fail<ValueError>("clip needs low <= high, but got {} and {}", low, high);
  return applyUnary({Function::Clip, low, high}, x);
}

}  // namespace ops
}  // namespace lamina
