#include "backends/cpu/prefetch.hpp"
#include "backends/cpu/simd/routines.hpp"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/reductions.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

/// Independent totals, which hide the latency of each step.
constexpr int ways = 4;

/// Calls `work(combine, identity)`.
template <class Work>
HWY_INLINE auto withStep(op::Binary::Kind step, const Work& work) {
  using Kind = op::Binary::Kind;
  if (step == Kind::Add) return work([](auto a, auto b) HWY_ATTR { return hn::Add(a, b); }, 0.0F);
  if (step == Kind::Multiply) return work([](auto a, auto b) HWY_ATTR { return hn::Mul(a, b); }, 1.0F);
  if (step == Kind::Maximum) return work([](auto a, auto b) HWY_ATTR { return maximum(a, b); }, -infinity);
  return work([](auto a, auto b) HWY_ATTR { return minimum(a, b); }, infinity);
}

/// Combines `count` elements into one vector.
template <class Combine>
HWY_INLINE Vector fold(const Combine& combine, float identity, const float* source, std::int64_t count) {
  Vector totals[ways];
  LAMINA_UNROLLED
  for (Vector& total : totals) total = splat(identity);
  std::int64_t index = 0;
  for (; index + ways * lanes <= count; index += ways * lanes) {
    LAMINA_UNROLLED
    for (int way = 0; way < ways; ++way) totals[way] = combine(totals[way], load(source + index + way * lanes));
  }
  Vector total = combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]));
  for (; index < count; index += lanes) total = combine(total, loadFirst(source + index, count - index, identity));
  return total;
}

template <class Combine, class Tag>
HWY_INLINE float foldLanes(const Combine& combine, Tag tag, hn::Vec<Tag> values) {
  if constexpr (hn::MaxLanes(tag) == 1) {
    return hn::GetLane(values);
  } else {
    const hn::Half<Tag> half;
    return foldLanes(combine, half, combine(hn::LowerHalf(half, values), UpperHalf(half, values)));
  }
}

HWY_FLATTEN float along(op::Binary::Kind step, const float* source, std::int64_t count) {
  return withStep(step, [=](const auto& combine, float identity)
                            HWY_ATTR { return foldLanes(combine, Floats(), fold(combine, identity, source, count)); });
}

/// A vector's worth of very short rows, with one in each lane.
template <int Count, class Combine>
HWY_INLINE Vector foldInterleaved(const Combine& combine, const float* source) {
  Vector parts[4] = {};
  if constexpr (Count == 1) parts[0] = load(source);
  if constexpr (Count == 2) hn::LoadInterleaved2(Floats(), source, parts[0], parts[1]);
  if constexpr (Count == 3) hn::LoadInterleaved3(Floats(), source, parts[0], parts[1], parts[2]);
  if constexpr (Count == 4) hn::LoadInterleaved4(Floats(), source, parts[0], parts[1], parts[2], parts[3]);
  LAMINA_UNROLLED
  for (int index = 1; index < Count; ++index) parts[0] = combine(parts[0], parts[index]);
  return parts[0];
}

HWY_FLATTEN void alongRows(op::Binary::Kind step, const float* source, std::int64_t rows, std::int64_t count,
                           float* target) {
  withStep(step, [=](const auto& combine, float identity) HWY_ATTR {
    if (count < 1 || count > 4) {
      for (std::int64_t row = 0; row < rows; ++row) {
        target[row] = foldLanes(combine, Floats(), fold(combine, identity, source + row * count, count));
      }
      return;
    }
    withCount<4>(count, [&](auto length) HWY_ATTR {
      std::int64_t row = 0;
      for (; row + lanes <= rows; row += lanes)
        store(foldInterleaved<length()>(combine, source + row * count), target + row);
      if (row == rows) return;
      std::array<float, 4 * lanes> rest{};
      std::copy(source + row * count, source + rows * count, rest.data());
      storeFirst(foldInterleaved<length()>(combine, rest.data()), target + row, rows - row);
    });
  });
}

template <int Vectors, class Tag, class Combine>
HWY_INLINE void foldRows(Tag tag, const Combine& combine, float identity, const float* source, std::int64_t rows,
                         std::int64_t stride, float* target) {
  const std::int64_t ahead = rows * stride * std::int64_t{sizeof(float)};  // to the rows that are likely to be next
  hn::Vec<Tag> totals[Vectors];
  LAMINA_UNROLLED
  for (auto& total : totals) total = hn::Set(tag, identity);
  for (std::int64_t row = 0; row < rows; ++row) {
    LAMINA_UNROLLED
    for (int vector = 0; vector < Vectors; ++vector) {
      if (Vectors > 1) cpu::prefetch(source + row * stride + vector * lanes, ahead);
      totals[vector] = combine(totals[vector], hn::LoadU(tag, source + row * stride + vector * lanes));
    }
  }
  LAMINA_UNROLLED
  for (int vector = 0; vector < Vectors; ++vector) hn::StoreU(totals[vector], tag, target + vector * lanes);
}

HWY_FLATTEN void across(op::Binary::Kind step, const float* source, std::int64_t rows, std::int64_t stride,
                        std::int64_t columns, float* target) {
  withStep(step, [=](const auto& combine, float identity) HWY_ATTR {
    std::int64_t done = 0;
    for (; done + ways * lanes <= columns; done += ways * lanes) {
      foldRows<ways>(Floats(), combine, identity, source + done, rows, stride, target + done);
    }
    if (done == columns) return;
    done = std::min(done, std::max<std::int64_t>(columns - lanes, 0));  // so that the rest fills a vector
    forEachVector(columns - done, [&](auto tag, std::int64_t first) HWY_ATTR {
      foldRows<1>(tag, combine, identity, source + done + first, rows, stride, target + done + first);
    });
  });
}

HWY_FLATTEN void softmax(const float* source, float* target, std::int64_t count, bool logarithm) {
  // Max may lose a NaN, but the sum will not.
  const auto larger = [](Vector a, Vector b) HWY_ATTR { return hn::Max(a, b); };
  const std::int64_t whole = count / lanes * lanes;
  const std::int64_t rest = count - whole;
  const Vector tail = loadFirst(source + whole, rest, -infinity);
  const Vector largest = hn::MaxOfLanes(Floats(), larger(tail, fold(larger, -infinity, source, whole)));

  const Vector tailPower = rest > 0 ? exp(hn::Sub(tail, largest)) : splat(0);
  Vector total = tailPower;
  for (std::int64_t index = 0; index < whole; index += lanes) {
    const Vector power = exp(hn::Sub(load(source + index), largest));
    store(power, target + index);
    total = hn::Add(total, power);
  }
  total = hn::SumOfLanes(Floats(), total);

  const auto finish = [&](const float* values, Vector last, const auto& function) HWY_ATTR {
    for (std::int64_t index = 0; index < whole; index += lanes) store(function(load(values + index)), target + index);
    if (rest > 0) storeFirst(function(last), target + whole, rest);
  };
  if (logarithm) {
    finish(source, tail, [&, shift = log(total)](Vector x) HWY_ATTR { return hn::Sub(hn::Sub(x, largest), shift); });
  } else {
    finish(target, tailPower, [share = quotient(splat(1), total)](Vector x) HWY_ATTR { return hn::Mul(x, share); });
  }
}

HWY_FLATTEN void divide(float* values, std::int64_t count, float divisor) {
  for (std::int64_t at = 0; at < count; at += lanes) {
    const Vector quotients = quotient(loadFirst(values + at, count - at), splat(divisor));
    at + lanes <= count ? store(quotients, values + at) : storeFirst(quotients, values + at, count - at);
  }
}

HWY_FLATTEN std::pair<float, float> normalize(const op::Normalization& op, const float* source, const float* scale,
                                              const float* shift, float* target, std::int64_t count) {
  const auto add = [](auto a, auto b) HWY_ATTR { return hn::Add(a, b); };
  const auto size = static_cast<float>(count);
  const float mean = op.isCentred ? foldLanes(add, Floats(), fold(add, 0, source, count)) / size : 0;
  Vector squares[2] = {splat(0), splat(0)};
  for (std::int64_t at = 0; at < count; at += lanes) {
    const Vector centred = hn::Sub(loadFirst(source + at, count - at, mean), splat(mean));
    const Vector total = hn::MulAdd(centred, centred, squares[0]);
    squares[0] = squares[1];
    squares[1] = total;
  }
  const float variance = foldLanes(add, Floats(), add(squares[0], squares[1])) / size;
  const float factor = 1 / std::sqrt(variance + op.epsilon);
  forEachVector(count, [&](auto tag, std::int64_t at) HWY_ATTR {
    cpu::prefetch(source + at, 4 * count * std::int64_t{sizeof(float)});
    auto value = hn::Mul(hn::Sub(hn::LoadU(tag, source + at), hn::Set(tag, mean)), hn::Set(tag, factor));
    if (scale != nullptr) value = hn::Mul(value, hn::LoadU(tag, scale + at));
    hn::StoreU(shift != nullptr ? hn::Add(value, hn::LoadU(tag, shift + at)) : value, tag, target + at);
  });
  return {mean, variance};
}

Reductions reductionRoutines() { return {along, alongRows, across, softmax, divide, normalize}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(reductionRoutines);
Reductions reductions() { return HWY_DYNAMIC_DISPATCH(reductionRoutines)(); }

}  // namespace lamina::detail::simd
#endif
