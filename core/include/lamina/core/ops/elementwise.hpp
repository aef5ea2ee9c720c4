// Arithmetic and comparison, with NumPy's broadcasting.
#pragma once

#include <lamina/core/tensor.hpp>

#include <concepts>
#include <cstdint>
#include <utility>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// A tensor, or a plain number in its place.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(std::move(tensor)) {}
  template <std::floating_point Real>
  Operand(Real number) : tensor_(Tensor::full({}, static_cast<float>(number))) {}
  template <std::integral Integer>
  Operand(Integer number) : tensor_(integer(static_cast<std::int64_t>(number))) {}

  const Tensor& tensor() const { return tensor_; }

 private:
  static Tensor integer(std::int64_t number);

  Tensor tensor_;
};

namespace ops {

/// Converts the elements. Floats round towards zero and saturate; anything but zero is true.
Tensor cast(const Tensor& x, DType dtype);

Tensor add(const Operand& left, const Operand& right);
Tensor subtract(const Operand& left, const Operand& right);
Tensor multiply(const Operand& left, const Operand& right);
/// True division: integers give floats.
Tensor divide(const Operand& left, const Operand& right);
/// Rounds down, as Python's `//` does. An integer divided by 0 gives 0.
Tensor floorDivide(const Operand& left, const Operand& right);
/// The remainder of `floorDivide`, which has the sign of `right`.
Tensor mod(const Operand& left, const Operand& right);
Tensor power(const Operand& base, const Operand& exponent);
/// The angle of the point (x, y), from -pi to pi.
Tensor arctan2(const Operand& y, const Operand& x);
/// As in NumPy, a NaN in either operand gives NaN.
Tensor maximum(const Operand& left, const Operand& right);
Tensor minimum(const Operand& left, const Operand& right);

/// These give booleans.
Tensor equal(const Operand& left, const Operand& right);
Tensor notEqual(const Operand& left, const Operand& right);
Tensor less(const Operand& left, const Operand& right);
Tensor lessEqual(const Operand& left, const Operand& right);
Tensor greater(const Operand& left, const Operand& right);
Tensor greaterEqual(const Operand& left, const Operand& right);
Tensor logicalAnd(const Tensor& left, const Tensor& right);
Tensor logicalOr(const Tensor& left, const Tensor& right);
Tensor logicalNot(const Tensor& x);
/// `ifTrue` where the condition holds, and `ifFalse` elsewhere.
Tensor where(const Tensor& condition, const Operand& ifTrue, const Operand& ifFalse);

/// NumPy's functions of each element.
Tensor negative(const Tensor& x);
Tensor square(const Tensor& x);
Tensor abs(const Tensor& x);
Tensor sqrt(const Tensor& x);
/// 1 / sqrt(x).
Tensor rsqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor expm1(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);
/// -1, 0 or 1.
Tensor sign(const Tensor& x);
/// Limits each element to [low, high], as a float.
Tensor clip(const Tensor& x, float low, float high);

}  // namespace ops

inline Tensor operator+(const Operand& left, const Operand& right) { return ops::add(left, right); }
inline Tensor operator-(const Operand& left, const Operand& right) { return ops::subtract(left, right); }
inline Tensor operator*(const Operand& left, const Operand& right) { return ops::multiply(left, right); }
inline Tensor operator/(const Operand& left, const Operand& right) { return ops::divide(left, right); }
inline Tensor operator-(const Tensor& x) { return ops::negative(x); }

}  // namespace lamina
LAMINA_END_PUBLIC
