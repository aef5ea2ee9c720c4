#include "cpu/simd/routines.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/elementwise.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

template <class Function>
void transform(const float* source, float* target, std::int64_t count, const Function& function) {
  std::int64_t index = 0;
  for (; index + lanes <= count; index += lanes) {
    hn::StoreU(function(hn::LoadU(Floats(), source + index)), Floats(), target + index);
  }
  if (index < count) storeFirst(function(loadFirst(source + index, count - index)), target + index, count - index);
}

void map(const op::Unary& function, const float* source, float* target, std::int64_t count) {
  using Kind = op::Unary::Kind;
  const float alpha = function.alpha;
  const float beta = function.beta;
  const auto each = [=](const auto& apply) HWY_ATTR { transform(source, target, count, apply); };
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
    case Kind::Clip: return each([=](Vector x) HWY_ATTR { return clip(Floats(), x, alpha, beta); });
    case Kind::LeakyRelu:
      return each([=](Vector x) HWY_ATTR { return hn::IfThenElse(hn::Lt(x, splat(0)), hn::Mul(x, splat(alpha)), x); });
  }
}

template <class Function>
void zipWith(const Zip zip, const Function& function) {
  for (std::int64_t row = 0; row < zip.rows; ++row) {
    const auto step = [&](auto tag, std::int64_t column) HWY_ATTR {
      const auto read = [&](const ZipOperand& operand) HWY_ATTR {
        const float* first = operand.data + row * operand.rowStep;
        return operand.repeats ? hn::Set(tag, *first) : hn::LoadU(tag, first + column);
      };
      hn::StoreU(function(read(zip.left), read(zip.right)), tag, zip.result + row * zip.resultRowStep + column);
    };
    std::int64_t column = 0;
    for (; column + lanes <= zip.columns; column += lanes) step(Floats(), column);
    for (; column < zip.columns; ++column) step(OneFloat(), column);
  }
}

void zip(op::Binary::Kind kind, const Zip& zip) {
  using Kind = op::Binary::Kind;
  switch (kind) {
    case Kind::Add: return zipWith(zip, [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); });
    case Kind::Subtract: return zipWith(zip, [](auto a, auto b) HWY_ATTR { return hn::Sub(a, b); });
    case Kind::Multiply: return zipWith(zip, [](auto a, auto b) HWY_ATTR { return hn::Mul(a, b); });
    case Kind::Divide: return zipWith(zip, [](auto a, auto b) HWY_ATTR { return hn::Div(a, b); });
    case Kind::Maximum: return zipWith(zip, [](auto a, auto b) HWY_ATTR { return maximum(a, b); });
    case Kind::Minimum: return zipWith(zip, [](auto a, auto b) HWY_ATTR { return minimum(a, b); });
    case Kind::FloorDivide:
    case Kind::Mod:
    case Kind::Atan2:
    case Kind::Power: break;  // see canZip
  }
}

void softmax(const float* source, float* target, std::int64_t count, bool logarithm) {
  const std::int64_t whole = count / lanes * lanes;
  const Vector tail = loadFirst(source + whole, count - whole, -infinity);
  Vector largest = tail;
  for (std::int64_t index = 0; index < whole; index += lanes) {
    largest = hn::Max(largest, hn::LoadU(Floats(), source + index));
  }
  largest = hn::MaxOfLanes(Floats(), largest);

  Vector total = exp(hn::Sub(tail, largest));
  storeFirst(total, target + whole, count - whole);
  for (std::int64_t index = 0; index < whole; index += lanes) {
    const Vector power = exp(hn::Sub(hn::LoadU(Floats(), source + index), largest));
    hn::StoreU(power, Floats(), target + index);
    total = hn::Add(total, power);
  }
  total = hn::SumOfLanes(Floats(), total);

  if (logarithm) {
    const Vector logTotal = log(total);
    transform(source, target, count, [&](Vector x) HWY_ATTR { return hn::Sub(hn::Sub(x, largest), logTotal); });
  } else {
    transform(target, target, count, [&](Vector power) HWY_ATTR { return hn::Div(power, total); });
  }
}

Elementwise elementwiseRoutines() { return {map, zip, softmax}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(elementwiseRoutines);
Elementwise elementwise() { return HWY_DYNAMIC_DISPATCH(elementwiseRoutines)(); }

}  // namespace lamina::detail::simd
#endif
