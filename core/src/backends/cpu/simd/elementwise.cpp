#include "backends/cpu/simd/routines.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/elementwise.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/delivery-inl.hpp"
#include "backends/cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

template <class Function, class... Sources>
HWY_FLATTEN void transform(const Function function, float* target, std::int64_t count, const Sources*... sources) {
  std::int64_t index = 0;
  // Several vectors at once, since each one's steps depend on one another.
  constexpr int group = 4;
  for (; index + group * lanes <= count; index += group * lanes) {
    Vector results[group];
    LAMINA_UNROLLED
    for (int vector = 0; vector < group; ++vector)
      results[vector] = function(load(sources + index + vector * lanes)...);
    LAMINA_UNROLLED
    for (int vector = 0; vector < group; ++vector) store(results[vector], target + index + vector * lanes);
  }
  for (; index + lanes <= count; index += lanes) store(function(load(sources + index)...), target + index);
  if (index < count) storeFirst(function(loadFirst(sources + index, count - index)...), target + index, count - index);
}

}  // namespace

void map(const op::Unary& function, const float* source, float* target, std::int64_t count) {
  using Kind = op::Unary::Kind;
  const float alpha = function.alpha;
  const float beta = function.beta;
  const auto each = [=](const auto& apply) HWY_ATTR { transform(apply, target, count, source); };
  // For the functions that models rarely use, and that Highway has only on a part of their range or not at all.
  const auto oneByOne = [=](float (*apply)(float)) { std::transform(source, source + count, target, apply); };
  switch (function.kind) {
    case Kind::Log1p: return oneByOne([](float x) { return std::log1p(x); });
    case Kind::Expm1: return oneByOne([](float x) { return std::expm1(x); });
    case Kind::Sin: return oneByOne([](float x) { return std::sin(x); });
    case Kind::Cos: return oneByOne([](float x) { return std::cos(x); });
    case Kind::Erf: return oneByOne([](float x) { return std::erf(x); });
    case Kind::Floor: return oneByOne([](float x) { return std::floor(x); });
    case Kind::Round: return oneByOne([](float x) { return std::nearbyint(x); });
    case Kind::Abs: return each([](Vector x) HWY_ATTR { return hn::Abs(x); });
    case Kind::Sqrt: return each([](Vector x) HWY_ATTR { return hn::Sqrt(x); });
    case Kind::Exp: return each([](Vector x) HWY_ATTR { return exp(x); });
    case Kind::Log: return each([](Vector x) HWY_ATTR { return log(x); });
    case Kind::Tanh: return each([](Vector x) HWY_ATTR { return tanh(x); });
    case Kind::Sigmoid: return each([](Vector x) HWY_ATTR { return timesSigmoid(splat(1), x); });
    case Kind::Softplus: return each([](Vector x) HWY_ATTR { return softplus(x); });
    case Kind::Silu: return each([](Vector x) HWY_ATTR { return timesSigmoid(x, x); });
    case Kind::Gelu: return each([](Vector x) HWY_ATTR { return hn::Mul(x, normalCdf(x)); });
    case Kind::HardSilu: return each([](Vector x) HWY_ATTR { return hn::Mul(x, hardSigmoid(x, 1.0F / 6)); });
    case Kind::HardSigmoid: return each([=](Vector x) HWY_ATTR { return hardSigmoid(x, alpha); });
    case Kind::Elu: return each([=](Vector x) HWY_ATTR { return elu(x, alpha); });
    case Kind::Clip: return each([=](Vector x) HWY_ATTR { return clamp(x, alpha, beta); });
    case Kind::LeakyRelu:
      return each([=](Vector x) HWY_ATTR { return hn::IfThenElse(hn::Lt(x, splat(0)), hn::Mul(x, splat(alpha)), x); });
  }
}

namespace {

void zip(op::Binary::Kind kind, const float* left, const float* right, float* target, std::int64_t count) {
  using Kind = op::Binary::Kind;
  const auto each = [=](const auto& apply) HWY_ATTR { transform(apply, target, count, left, right); };
  switch (kind) {
    case Kind::Add: return each([](Vector a, Vector b) HWY_ATTR { return hn::Add(a, b); });
    case Kind::Subtract: return each([](Vector a, Vector b) HWY_ATTR { return hn::Sub(a, b); });
    case Kind::Multiply: return each([](Vector a, Vector b) HWY_ATTR { return hn::Mul(a, b); });
    case Kind::Divide: return each([](Vector a, Vector b) HWY_ATTR { return hn::Div(a, b); });
    case Kind::Maximum: return each([](Vector a, Vector b) HWY_ATTR { return maximum(a, b); });
    case Kind::Minimum: return each([](Vector a, Vector b) HWY_ATTR { return minimum(a, b); });
    case Kind::FloorDivide:
    case Kind::Mod:
    case Kind::Atan2:
    case Kind::Power: break;
  }
}

void compare(op::Compare::Kind kind, const float* left, const float* right, float* target, std::int64_t count) {
  using Kind = op::Compare::Kind;
  const auto each = [=](const auto& test) HWY_ATTR {
    transform([test](Vector a, Vector b) HWY_ATTR { return hn::IfThenElseZero(test(a, b), splat(1)); }, target, count,
              left, right);
  };
  switch (kind) {
    case Kind::Equal: return each([](Vector a, Vector b) HWY_ATTR { return hn::Eq(a, b); });
    case Kind::Less: return each([](Vector a, Vector b) HWY_ATTR { return hn::Lt(a, b); });
    case Kind::LessEqual: return each([](Vector a, Vector b) HWY_ATTR { return hn::Le(a, b); });
  }
}

void select(const float* condition, const float* ifTrue, const float* ifFalse, float* target, std::int64_t count) {
  transform([](Vector holds, Vector a, Vector b) HWY_ATTR { return hn::IfThenElse(hn::Eq(holds, splat(0)), b, a); },
            target, count, condition, ifTrue, ifFalse);
}

Elementwise elementwiseRoutines() { return {map, zip, compare, select}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(elementwiseRoutines);
Elementwise elementwise() { return HWY_DYNAMIC_DISPATCH(elementwiseRoutines)(); }

}  // namespace lamina::detail::simd
#endif
