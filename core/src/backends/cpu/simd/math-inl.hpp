// Functions of floats, for every number including the infinities and NaN.
#if defined(LAMINA_SIMD_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMINA_SIMD_MATH_INL
#undef LAMINA_SIMD_MATH_INL
#else
#define LAMINA_SIMD_MATH_INL
#endif

#include "backends/cpu/simd/vector-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {

// The clamps below lie beyond where each function has reached its limit in float32.
HWY_INLINE Vector clamp(Vector x, float low, float high) { return clip(x, splat(low), splat(high)); }

/// x - twos * ln 2. That comes in two parts, the first so short that its multiples are exact.
HWY_INLINE Vector lessTwos(Vector x, Vector twos) {
  constexpr float coarse = 355.0F / 512;
  constexpr auto fine = static_cast<float>(std::numbers::ln2 - coarse);
  return hn::NegMulAdd(twos, splat(fine), hn::NegMulAdd(twos, splat(coarse), x));
}

/// exp(x) = power * (1 + fraction). Highway's own Exp takes three times as long.
struct Exponential {
  Vector power;
  Vector fraction;
};

/// Gives exp(x) / 2^Halvings, where the power is from 2^-127, which stands for zero, to 2^128, which is infinite.
template <int Halvings = 0>
HWY_INLINE Exponential exponential(Vector x) {
  // A sum of this size has no bits for a fraction, and its lowest are those of the power's exponent field.
  const Vector rounder = splat(0x1.8p23F + 127 - Halvings);
  const Vector rounded = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), rounder);
  const Vector rest = lessTwos(x, hn::Sub(rounded, rounder));
  // A minimax fit of expm1 on ±ln(2) / 2, to a relative 5e-7.
  const Vector square = hn::Mul(rest, rest);
  const Vector series = hn::MulAdd(hn::MulAdd(rest, splat(0.00833808072F), splat(0.0418729745F)), square,
                                   hn::MulAdd(rest, splat(0.166668311F), splat(0.49999401F)));
  return {hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), rounded))),
          hn::MulAdd(series, square, rest)};
}

HWY_INLINE Vector exp(Vector x) {
  const Exponential half = exponential<1>(clamp(x, -87.5F, 89));  // halved, as 2^128 times 0.9 is still finite
  const Vector halfResult = hn::MulAdd(half.power, half.fraction, half.power);
  return hn::Add(halfResult, halfResult);
}

/// For x up to 88.
HWY_INLINE Vector expm1(Vector x) {
  const Exponential parts = exponential(x);
  return hn::MulAdd(parts.power, parts.fraction, hn::Sub(parts.power, splat(1)));
}

HWY_INLINE Vector tanh(Vector x) {
  const Vector grown = expm1(clamp(hn::Add(x, x), -20, 20));
  return quotient(grown, hn::Add(grown, splat(2)));
}

HWY_INLINE Vector log(Vector x) {
  const Vector atOrBelowZero =
      hn::IfThenElse(hn::Eq(x, splat(0)), splat(-infinity), splat(std::numeric_limits<float>::quiet_NaN()));
  const Vector aboveZero = hn::IfThenElse(hn::Eq(x, splat(infinity)), x, hn::Log(Floats(), x));
  return hn::IfThenElse(hn::Gt(x, splat(0)), aboveZero, atOrBelowZero);
}

/// It has an exponential of its own, in fewer steps, since only the sum of that and 1 has to be precise.
HWY_INLINE Vector timesSigmoid(Vector factor, Vector x) {
  const Vector bounded = clamp(x, -89, 87);
  const Vector rounder = splat(0x1.8p23F + 127);
  const Vector rounded = hn::NegMulAdd(bounded, splat(std::numbers::log2e_v<float>), rounder);
  const Vector rest = lessTwos(bounded, hn::Sub(rounder, rounded));
  // A minimax fit of exp(-x) on ±ln(2) / 2, to a relative 1e-7.
  Vector series = splat(-0.00829031478F);
  LAMINA_UNROLLED
  for (const float coefficient : {0.0418979311F, -0.166676362F, 0.499991496F, -0.999999708F, 1.0F}) {
    series = hn::MulAdd(series, rest, splat(coefficient));
  }
  const Vector power = hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), rounded)));
  return quotient(factor, hn::MulAdd(power, series, splat(1)));
}

HWY_INLINE Vector softplus(Vector x) {
  const Vector result = hn::Add(hn::Max(x, splat(0)), hn::Log1p(Floats(), exp(hn::Neg(hn::Abs(x)))));
  return hn::IfThenElse(hn::IsNaN(x), x, result);
}

HWY_INLINE Vector mish(Vector x) {
  // The tanh of the softplus, from one exponential. It is 1 long before that overflows.
  const Vector power = exp(clamp(x, -infinity, 20));
  const Vector grown = hn::Mul(power, hn::Add(power, splat(2)));
  return hn::Mul(x, quotient(grown, hn::Add(grown, splat(2))));
}

HWY_INLINE Vector elu(Vector x, float alpha) {
  return hn::IfThenElse(hn::Lt(x, splat(0)), hn::Mul(splat(alpha), expm1(clamp(x, -30, 0))), x);
}

HWY_INLINE Vector hardSigmoid(Vector x, float slope) { return clamp(hn::MulAdd(x, splat(slope), splat(0.5F)), 0, 1); }

/// 1 - erf(z) for z >= 0, to within 2e-7: Abramowitz and Stegun, formula 7.1.26.
HWY_INLINE Vector erfc(Vector z) {
  const Vector t = quotient(splat(1), hn::MulAdd(z, splat(0.3275911F), splat(1)));
  Vector series = splat(1.061405429F);
  for (const float coefficient : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F, 0.0F}) {
    series = hn::MulAdd(series, t, splat(coefficient));
  }
  return hn::Mul(series, exp(hn::Neg(hn::Mul(z, z))));
}

/// The standard normal distribution function.
HWY_INLINE Vector normalCdf(Vector x) {
  const Vector tail = hn::Mul(erfc(hn::Mul(hn::Abs(x), splat(std::numbers::sqrt2_v<float> / 2))), splat(0.5F));
  return hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail));
}

HWY_INLINE Vector erf(Vector x) {
  // Near zero, Taylor's series keeps the relative error small.
  const Vector square = hn::Mul(x, x);
  Vector series = splat(-1.0F / 1320);
  for (const float coefficient : {1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1.0F}) {
    series = hn::MulAdd(series, square, splat(coefficient));
  }
  return hn::IfThenElse(hn::Lt(square, splat(0.3F)),
                        hn::Mul(hn::Mul(series, splat(2 * std::numbers::inv_sqrtpi_v<float>)), x),
                        hn::CopySign(hn::Sub(splat(1), erfc(hn::Abs(x))), x));
}

/// Highway's sine and cosine hold only for moderate angles. A lane with another gets the `exact` one.
template <class Fast>
HWY_INLINE Vector ofAngles(Vector x, const Fast& fast, float (*exact)(float)) {
  constexpr float moderate = 1000;
  const auto isModerate = hn::Lt(hn::Abs(x), splat(moderate));
  const Vector results = fast(hn::IfThenElseZero(isModerate, x));
  if (hn::AllTrue(Floats(), isModerate)) return results;
  std::array<float, lanes> values;
  store(x, values.data());
  for (float& value : values) value = exact(value);
  return hn::IfThenElse(isModerate, results, load(values.data()));
}

}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
