#include "backends/cpu/prefetch.hpp"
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

template <class Function>
HWY_FLATTEN void transform(const Function function, float* target, std::int64_t count, const float* source) {
  std::int64_t index = 0;
  // Several vectors at once, since each one's steps depend on one another.
  constexpr int group = 4;
  for (; index + group * lanes <= count; index += group * lanes) {
    Vector results[group];
    LAMINA_UNROLLED
    for (int vector = 0; vector < group; ++vector) results[vector] = function(load(source + index + vector * lanes));
    LAMINA_UNROLLED
    for (int vector = 0; vector < group; ++vector) store(results[vector], target + index + vector * lanes);
  }
  for (; index + lanes <= count; index += lanes) store(function(load(source + index)), target + index);
  if (index < count) storeFirst(function(loadFirst(source + index, count - index)), target + index, count - index);
}

}  // namespace

HWY_NOINLINE void map(const op::Unary& function, const float* source, float* target, std::int64_t count) {
  using Kind = op::Unary::Kind;
  const float alpha = function.alpha;
  const float beta = function.beta;
  const auto each = [=](const auto& apply) HWY_ATTR { transform(apply, target, count, source); };
  // For the functions that models rarely use, and that Highway has only on a part of their range or not at all.
  const auto oneByOne = [=](float (*apply)(float)) { std::transform(source, source + count, target, apply); };
  switch (function.kind) {
    case Kind::Log1p: return oneByOne([](float x) { return std::log1p(x); });
    case Kind::Expm1: return oneByOne([](float x) { return std::expm1(x); });
    case Kind::Sin:
      return each([](Vector x) HWY_ATTR {
        return ofAngles(x, [](Vector a) HWY_ATTR { return hn::Sin(Floats(), a); }, [](float a) { return std::sin(a); });
      });
    case Kind::Cos:
      return each([](Vector x) HWY_ATTR {
        return ofAngles(x, [](Vector a) HWY_ATTR { return hn::Cos(Floats(), a); }, [](float a) { return std::cos(a); });
      });
    case Kind::Erf: return each([](Vector x) HWY_ATTR { return erf(x); });
    case Kind::Floor: return each([](Vector x) HWY_ATTR { return hn::Floor(x); });
    case Kind::Round:
      // Without vectors, Highway's misrounds some halves.
      if (lanes == 1 || HWY_TARGET == HWY_EMU128) return oneByOne([](float x) { return std::nearbyint(x); });
      return each([](Vector x) HWY_ATTR { return hn::Round(x); });
    case Kind::Abs: return each([](Vector x) HWY_ATTR { return hn::Abs(x); });
    case Kind::Sqrt: return each([](Vector x) HWY_ATTR { return hn::Sqrt(x); });
    case Kind::Exp: return each([](Vector x) HWY_ATTR { return exp(x); });
    case Kind::Log: return each([](Vector x) HWY_ATTR { return log(x); });
    case Kind::Tanh: return each([](Vector x) HWY_ATTR { return tanh(x); });
    case Kind::Sigmoid: return each([](Vector x) HWY_ATTR { return timesSigmoid(splat(1), x); });
    case Kind::Softplus: return each([](Vector x) HWY_ATTR { return softplus(x); });
    case Kind::Silu: return each([](Vector x) HWY_ATTR { return timesSigmoid(x, x); });
    case Kind::Mish: return each([](Vector x) HWY_ATTR { return mish(x); });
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

template <int Vectors>
HWY_INLINE void fetchAhead(const float* stream) {
  constexpr std::int64_t lead = 4096;
  LAMINA_UNROLLED
  for (std::int64_t at = 0; at < Vectors * lanes * 4; at += cpu::cacheLineBytes) cpu::prefetch(stream, lead + at);
}

/// Runs the program on the elements from `first` on. With `IsPart`, they are fewer than its vectors hold.
template <int Vectors, bool IsPart>
HWY_FLATTEN HWY_NOINLINE void runStretch(std::span<const Instruction> program, const Slot* slots, std::int64_t first,
                                         std::int64_t count, float* target, bool fetchesTarget) {
  using Code = Instruction::Code;
  Vector values[Vectors];
  LAMINA_UNROLLED
  for (int vector = 0; vector < Vectors; ++vector) values[vector] = splat(0);
  const auto read = [count](const float* source, int vector) HWY_ATTR {
    return IsPart ? loadFirst(source + vector * lanes, std::max<std::int64_t>(count - vector * lanes, 0))
                  : load(source + vector * lanes);
  };
  const auto storeAll = [&](float* place) HWY_ATTR {
    LAMINA_UNROLLED
    for (int vector = 0; vector < Vectors; ++vector) store(values[vector], place + vector * lanes);
  };
  const auto change = [&](const auto& function) HWY_ATTR {
    LAMINA_UNROLLED
    for (int vector = 0; vector < Vectors; ++vector) values[vector] = function(values[vector]);
  };
  const auto combine = [&](const Slot& slot, const auto& function) HWY_ATTR {
    if (slot.kind == Slot::Kind::Scalar) {
      const Vector scalar = splat(*slot.values);
      LAMINA_UNROLLED
      for (int vector = 0; vector < Vectors; ++vector) values[vector] = function(values[vector], scalar, vector);
      return;
    }
    const float* const source = slot.values + (slot.kind == Slot::Kind::Temporary ? 0 : first);
    if (slot.kind == Slot::Kind::FarStream) fetchAhead<Vectors>(source);
    LAMINA_UNROLLED
    for (int vector = 0; vector < Vectors; ++vector)
      values[vector] = function(values[vector], read(source, vector), vector);
  };
  HWY_ALIGN std::array<float, std::size_t{Vectors} * lanes> spilled;
  for (const Instruction& step : program) {
    const Slot& slot = slots[step.slot];
    const auto apply = [&](const auto& function) HWY_ATTR {
      combine(slot, [&](Vector a, Vector b, int /*vector*/) HWY_ATTR { return function(a, b); });
    };
    const auto test = [&](const auto& holds) HWY_ATTR {
      apply([&](Vector a, Vector b) HWY_ATTR { return hn::IfThenElseZero(holds(a, b), splat(1)); });
    };
    switch (step.code) {
      case Code::Load: apply([](Vector /*a*/, Vector b) HWY_ATTR { return b; }); break;
      case Code::Store: storeAll(const_cast<float*>(slot.values)); break;
      case Code::Add: apply([](Vector a, Vector b) HWY_ATTR { return hn::Add(a, b); }); break;
      case Code::Subtract: apply([](Vector a, Vector b) HWY_ATTR { return hn::Sub(a, b); }); break;
      case Code::Multiply: apply([](Vector a, Vector b) HWY_ATTR { return hn::Mul(a, b); }); break;
      case Code::Divide: apply([](Vector a, Vector b) HWY_ATTR { return hn::Div(a, b); }); break;
      case Code::Maximum: apply([](Vector a, Vector b) HWY_ATTR { return maximum(a, b); }); break;
      case Code::Minimum: apply([](Vector a, Vector b) HWY_ATTR { return minimum(a, b); }); break;
      case Code::Equal: test([](Vector a, Vector b) HWY_ATTR { return hn::Eq(a, b); }); break;
      case Code::Less: test([](Vector a, Vector b) HWY_ATTR { return hn::Lt(a, b); }); break;
      case Code::LessEqual: test([](Vector a, Vector b) HWY_ATTR { return hn::Le(a, b); }); break;
      case Code::Select:
        storeAll(spilled.data());
        apply([](Vector /*a*/, Vector b) HWY_ATTR { return b; });
        combine(slots[step.otherSlot], [&](Vector a, Vector b, int vector) HWY_ATTR {
          return hn::IfThenElse(hn::Eq(load(&spilled[vector * lanes]), splat(0)), b, a);
        });
        break;
      case Code::Map:
        // The functions of gates are worth a copy of their own here.
        if (step.function.kind == op::Unary::Kind::Clip) {
          change([&](Vector x) HWY_ATTR { return clamp(x, step.function.alpha, step.function.beta); });
          break;
        }
        if (!IsPart && step.function.kind == op::Unary::Kind::Sigmoid) {
          change([](Vector x) HWY_ATTR { return timesSigmoid(splat(1), x); });
          break;
        }
        if (!IsPart && step.function.kind == op::Unary::Kind::Tanh) {
          change([](Vector x) HWY_ATTR { return tanh(x); });
          break;
        }
        storeAll(spilled.data());
        map(step.function, spilled.data(), spilled.data(), (count + lanes - 1) / lanes * lanes);
        LAMINA_UNROLLED
        for (int vector = 0; vector < Vectors; ++vector) values[vector] = load(&spilled[vector * lanes]);
    }
  }
  if (fetchesTarget) fetchAhead<Vectors>(target + first);
  if (!IsPart) return storeAll(target + first);
  LAMINA_UNROLLED
  for (int vector = 0; vector < Vectors; ++vector) {
    const std::int64_t left = count - vector * lanes;
    if (left <= 0) break;
    left >= lanes ? store(values[vector], target + first + vector * lanes)
                  : storeFirst(values[vector], target + first + vector * lanes, left);
  }
}

void run(std::span<const Instruction> program, const Slot* slots, float* target, std::int64_t count, bool isFar) {
  constexpr int most = 8;
  static_assert(most * lanes <= Slot::temporaryLength);
  std::int64_t first = 0;
  for (; first + most * lanes <= count; first += most * lanes)
    runStretch<most, false>(program, slots, first, most * lanes, target, isFar);
  if (count - first >= most / 2 * lanes) {
    runStretch<most / 2, false>(program, slots, std::exchange(first, first + most / 2 * lanes), most / 2 * lanes,
                                target, isFar);
  }
  if (first < count) runStretch<most / 2, true>(program, slots, first, count - first, target, isFar);
}

Elementwise elementwiseRoutines() { return {map, run}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(elementwiseRoutines);
Elementwise elementwise() { return HWY_DYNAMIC_DISPATCH(elementwiseRoutines)(); }

}  // namespace lamina::detail::simd
#endif
