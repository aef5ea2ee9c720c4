#include "backends/cpu/simd/routines.hpp"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/conversions.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/delivery-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

using Kind = Encoding::Kind;

/// Calls `work(tag, first)` for vectors that cover `count` elements just once.
template <class Work>
HWY_INLINE void cover(std::int64_t count, const Work& work) {
  std::int64_t first = 0;
  for (; first + lanes <= count; first += lanes) work(Floats(), first);
  if (first < count) forHalvesOf(Floats(), first, count, work);
}

/// All is computed in the output's levels, so that encoding it takes no further step.
template <Kind Output, Kind Residual, bool HasResidual>
HWY_FLATTEN HWY_NOINLINE void finishAs(const SpilledSums& given, const Destination& destination) {
  const SpilledSums sums = given;  // copies, which no store can change
  const Destination to = destination;
  constexpr bool isBytes = Output == Kind::UInt8;
  const float levels = to.encoding.levelsPerUnit;
  const float residualFactor = Residual == Kind::UInt8 ? levels / to.residualEncoding.levelsPerUnit : levels;
  const float zero = to.encoding.zero - to.residualEncoding.zero * residualFactor;
  const auto bound = [&](float value) {
    return isBytes ? std::clamp(value * levels + to.encoding.zero, 0.0F, 255.0F) : value;
  };
  const bool clips = isBytes || to.clip != nullptr;
  const float low = bound(to.clip != nullptr ? to.clip->alpha : -infinity);
  const float high = bound(to.clip != nullptr ? to.clip->beta : infinity);
  cover(sums.columns, [&]<class Tag>(Tag tag, std::int64_t column) HWY_ATTR {
    const std::int64_t channel = sums.firstColumn + column;
    const auto bias = to.bias != nullptr ? hn::LoadU(tag, to.bias + channel) : hn::Zero(tag);
    const auto shift = hn::MulAdd(bias, hn::Set(tag, levels), hn::Set(tag, zero));
    for (int row = 0; row < sums.rows; ++row) {
      const std::int64_t at = sums.offsets[row] + channel;
      auto value = hn::MulAdd(hn::LoadU(tag, sums.values + row * sums.rowStep + column), hn::Set(tag, levels), shift);
      if (HasResidual) value = hn::MulAdd(loadAs<Residual>(tag, to.residual, at), hn::Set(tag, residualFactor), value);
      if (clips) value = clip(value, hn::Set(tag, low), hn::Set(tag, high));
      storeAs<Output>(value, tag, to.output, at);
    }
  });
}

template <Kind From, Kind To>
HWY_FLATTEN void convertAs(const Encoding& from, const void* source, const Encoding& to, void* target,
                           std::int64_t count) {
  const float factor = to.levelsPerUnit / from.levelsPerUnit;
  const float fromZero = from.zero;
  const float toZero = to.zero;
  cover(count, [=]<class Tag>(Tag tag, std::int64_t at) HWY_ATTR {
    auto value = loadAs<From>(tag, source, at);
    if (From == Kind::UInt8) value = hn::Sub(value, hn::Set(tag, fromZero));
    if (From == Kind::UInt8 || To == Kind::UInt8) value = hn::MulAdd(value, hn::Set(tag, factor), hn::Set(tag, toZero));
    if (To == Kind::UInt8) value = clip(value, hn::Zero(tag), hn::Set(tag, 255));
    storeAs<To>(value, tag, target, at);
  });
}

void convert(const Encoding& from, const void* source, const Encoding& to, void* target, std::int64_t count) {
  if (from == to) {
    std::memcpy(target, source, count * to.bytes());
    return;
  }
  withKind(from.kind, [&](auto fromKind) HWY_ATTR {
    withKind(to.kind, [&](auto toKind) HWY_ATTR { convertAs<fromKind(), toKind()>(from, source, to, target, count); });
  });
}

/// The activation runs on the sums where they lie, once they have their bias and their residual.
void finishActivated(const SpilledSums& sums, const Destination& to) {
  for (int row = 0; row < sums.rows; ++row) {
    float* const values = sums.values + row * sums.rowStep;
    for (std::int64_t column = 0; column < sums.columns; column += lanes) {
      const std::int64_t count = std::min(lanes, sums.columns - column);
      Vector sum = load(values + column);
      if (to.bias != nullptr) sum = hn::Add(sum, loadFirst(to.bias + sums.firstColumn + column, count));
      if (to.residual != nullptr) {
        std::array<float, lanes> residual{};
        const std::int64_t at = sums.offsets[row] + sums.firstColumn + column;
        convert(to.residualEncoding, to.residualEncoding.at(to.residual, at), {}, residual.data(), count);
        sum = hn::Add(sum, load(residual.data()));
      }
      store(sum, values + column);
    }
  }
  map(*to.activation, sums.values, sums.values, sums.rows * sums.rowStep);
  finish(sums, {.output = to.output, .encoding = to.encoding});
}

Convert conversionRoutine() { return convert; }

}  // namespace

void finish(const SpilledSums& sums, const Destination& to) {
  if (to.activation != nullptr) return finishActivated(sums, to);
  withKind(to.encoding.kind, [&](auto output) HWY_ATTR {
    if (to.residual == nullptr) return finishAs<output(), Kind::Float32, false>(sums, to);
    withKind(to.residualEncoding.kind, [&](auto residual) HWY_ATTR { finishAs<output(), residual(), true>(sums, to); });
  });
}

}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(conversionRoutine);
Convert conversion() { return HWY_DYNAMIC_DISPATCH(conversionRoutine)(); }

}  // namespace lamina::detail::simd
#endif
