// Functions of floats, extended from the ranges on which Highway defines them to every number.
#if defined(LAMINA_SIMD_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMINA_SIMD_MATH_INL
#undef LAMINA_SIMD_MATH_INL
#else
#define LAMINA_SIMD_MATH_INL
#endif

#include "cpu/simd/vector-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {

inline constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector clamp(Vector x, float low, float high) { return hn::Min(hn::Max(x, splat(low)), splat(high)); }
HWY_INLINE Vector keepNan(Vector x, Vector result) { return hn::IfThenElse(hn::IsNaN(x), x, result); }

// The clamps below lie beyond where each function has reached its limit in float32.

HWY_INLINE Vector exp(Vector x) { return keepNan(x, hn::Exp(Floats(), clamp(x, -110, 100))); }

HWY_INLINE Vector tanh(Vector x) { return keepNan(x, hn::Tanh(Floats(), clamp(x, -20, 20))); }

HWY_INLINE Vector log(Vector x) {
  const Vector atOrBelowZero =
      hn::IfThenElse(hn::Eq(x, splat(0)), splat(-infinity), splat(std::numeric_limits<float>::quiet_NaN()));
  const Vector aboveZero = hn::IfThenElse(hn::Eq(x, splat(infinity)), x, hn::Log(Floats(), x));
  return hn::IfThenElse(hn::Gt(x, splat(0)), aboveZero, atOrBelowZero);
}

HWY_INLINE Vector timesSigmoid(Vector factor, Vector x) { return hn::Div(factor, hn::Add(splat(1), exp(hn::Neg(x)))); }

HWY_INLINE Vector softplus(Vector x) {
  return keepNan(x, hn::Add(hn::Max(x, splat(0)), hn::Log1p(Floats(), exp(hn::Neg(hn::Abs(x))))));
}

HWY_INLINE Vector elu(Vector x, float alpha) {
  return hn::IfThenElse(hn::Lt(x, splat(0)), hn::Mul(splat(alpha), hn::Expm1(Floats(), clamp(x, -30, 0))), x);
}

HWY_INLINE Vector hardSigmoid(Vector x, float slope) {
  return clip(Floats(), hn::MulAdd(x, splat(slope), splat(0.5F)), 0, 1);
}

/// The standard normal distribution function, to within 1e-7: Abramowitz and Stegun, formula 7.1.26.
HWY_INLINE Vector normalCdf(Vector x) {
  const Vector z = hn::Mul(hn::Abs(x), splat(std::numbers::sqrt2_v<float> / 2));
  const Vector t = hn::Div(splat(1), hn::MulAdd(z, splat(0.3275911F), splat(1)));
  Vector series = splat(1.061405429F);
  for (const float coefficient : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0.0F}) {
    series = hn::MulAdd(series, t, splat(coefficient));
  }
  const Vector tail = hn::Mul(hn::Mul(series, splat(0.5F)), exp(hn::Neg(hn::Mul(z, z))));
  return hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail));
}

}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
