#include "backends/cpu/prefetch.hpp"
#include "backends/cpu/simd/routines.hpp"
#include "core/arithmetic.hpp"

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

/// The elements from `first` on, in registers. With `IsPart`, they are fewer than its vectors hold.
///
/// GCC leaves the vectors in memory if a loop indexes them or a lambda captures them, hence the folds.
template <bool IsPart, std::size_t... Index>
class Accumulator {
 public:
  static constexpr int vectors = sizeof...(Index);

  HWY_INLINE Accumulator(std::int64_t first, std::int64_t count, std::index_sequence<Index...> /*indices*/,
                         std::bool_constant<IsPart> /*isPart*/)
      : values_{(static_cast<void>(Index), splat(0))...}, first_(first), count_(count) {}

  template <class Function>
  HWY_INLINE void change(const Function& function) {
    ((values_[Index] = function(values_[Index])), ...);
  }

  template <class Function>
  HWY_INLINE void combine(const Slot& slot, const Function& function) {
    if (slot.kind == Slot::Kind::Scalar) {
      const Vector scalar = splat(*slot.values);
      ((values_[Index] = function(values_[Index], scalar)), ...);
      return;
    }
    const float* const source = startOf(slot);
    if (slot.kind == Slot::Kind::FarStream) fetchAhead<vectors>(source);
    ((values_[Index] = function(values_[Index], read(source, Index))), ...);
  }

  HWY_INLINE void select(const Slot& whereTrue, const Slot& whereFalse) {
    ((values_[Index] =
          hn::IfThenElse(hn::Eq(values_[Index], splat(0)), read(whereFalse, Index), read(whereTrue, Index))),
     ...);
  }

  HWY_INLINE void mapInMemory(const op::Unary& function) {
    HWY_ALIGN std::array<float, vectors * lanes> spilled;
    storeAll(spilled.data());
    map(function, spilled.data(), spilled.data(), roundedUp(count_, lanes));
    ((values_[Index] = load(&spilled[Index * lanes])), ...);
  }

  HWY_INLINE void storeAll(float* place) const { (store(values_[Index], place + Index * lanes), ...); }

  HWY_INLINE void deliver(float* target) const { (write(values_[Index], target + first_, Index), ...); }

 private:
  HWY_INLINE const float* startOf(const Slot& slot) const {
    return slot.values + (slot.kind == Slot::Kind::Temporary ? 0 : first_);
  }

  HWY_INLINE Vector read(const float* source, std::int64_t vector) const {
    return IsPart ? loadFirst(source + vector * lanes, std::max<std::int64_t>(count_ - vector * lanes, 0))
                  : load(source + vector * lanes);
  }

  HWY_INLINE Vector read(const Slot& slot, std::int64_t vector) const {
    return slot.kind == Slot::Kind::Scalar ? splat(*slot.values) : read(startOf(slot), vector);
  }

  HWY_INLINE void write(Vector value, float* target, std::int64_t vector) const {
    const std::int64_t left = count_ - vector * lanes;
    if (!IsPart || left >= lanes) return store(value, target + vector * lanes);
    if (left > 0) storeFirst(value, target + vector * lanes, left);
  }

  Vector values_[vectors];
  std::int64_t first_;
  std::int64_t count_;
};

template <int Vectors, bool IsPart>
HWY_INLINE void runStretch(std::span<const Instruction> program, const Slot* slots, std::int64_t first,
                           std::int64_t count, float* target, bool fetchesTarget) {
  using Code = Instruction::Code;
  using Kind = op::Unary::Kind;
  Accumulator values(first, count, std::make_index_sequence<Vectors>(), std::bool_constant<IsPart>());
  const auto asNumber = [](auto holds) HWY_ATTR { return hn::IfThenElseZero(holds, splat(1)); };
  for (const Instruction& step : program) {
    const Slot& slot = slots[step.slot];
    switch (step.code) {
      case Code::Load: values.combine(slot, [](Vector /*a*/, Vector b) HWY_ATTR { return b; }); break;
      case Code::Store: values.storeAll(const_cast<float*>(slot.values)); break;
      case Code::Add: values.combine(slot, [](Vector a, Vector b) HWY_ATTR { return hn::Add(a, b); }); break;
      case Code::Subtract: values.combine(slot, [](Vector a, Vector b) HWY_ATTR { return hn::Sub(a, b); }); break;
      case Code::Multiply: values.combine(slot, [](Vector a, Vector b) HWY_ATTR { return hn::Mul(a, b); }); break;
      case Code::Divide: values.combine(slot, [](Vector a, Vector b) HWY_ATTR { return quotient(a, b); }); break;
      case Code::Maximum: values.combine(slot, [](Vector a, Vector b) HWY_ATTR { return maximum(a, b); }); break;
      case Code::Minimum: values.combine(slot, [](Vector a, Vector b) HWY_ATTR { return minimum(a, b); }); break;
      case Code::Equal:
        values.combine(slot, [=](Vector a, Vector b) HWY_ATTR { return asNumber(hn::Eq(a, b)); });
        break;
      case Code::Less: values.combine(slot, [=](Vector a, Vector b) HWY_ATTR { return asNumber(hn::Lt(a, b)); }); break;
      case Code::LessEqual:
        values.combine(slot, [=](Vector a, Vector b) HWY_ATTR { return asNumber(hn::Le(a, b)); });
        break;
      case Code::Select: values.select(slot, slots[step.otherSlot]); break;
      case Code::Map:
        // The functions of gates are worth a copy of their own here.
        if (step.function.kind == Kind::Clip) {
          values.change([&](Vector x) HWY_ATTR { return clamp(x, step.function.alpha, step.function.beta); });
        } else if (!IsPart && step.function.kind == Kind::Sigmoid) {
          values.change([](Vector x) HWY_ATTR { return timesSigmoid(splat(1), x); });
        } else if (!IsPart && step.function.kind == Kind::Tanh) {
          values.change([](Vector x) HWY_ATTR { return tanh(x); });
        } else {
          values.mapInMemory(step.function);
        }
    }
  }
  if (fetchesTarget) fetchAhead<Vectors>(target + first);
  values.deliver(target);
}

template <int Vectors, bool IsPart>
HWY_FLATTEN HWY_NOINLINE void runStretches(std::span<const Instruction> program, const Slot* slots, std::int64_t first,
                                           std::int64_t last, float* target, bool fetchesTarget) {
  for (; first < last; first += Vectors * lanes) {
    runStretch<Vectors, IsPart>(program, slots, first, IsPart ? last - first : Vectors * lanes, target, fetchesTarget);
  }
}

void run(std::span<const Instruction> program, const Slot* slots, float* target, std::int64_t count, bool isFar) {
  constexpr int most = 8;
  static_assert(most * lanes <= Slot::temporaryLength);
  const std::int64_t whole = count - count % (most * lanes);
  const std::int64_t halves = count - count % (most / 2 * lanes);
  if (whole > 0) runStretches<most, false>(program, slots, 0, whole, target, isFar);
  if (whole < halves) runStretches<most / 2, false>(program, slots, whole, halves, target, isFar);
  if (halves < count) runStretches<most / 2, true>(program, slots, halves, count, target, isFar);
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
