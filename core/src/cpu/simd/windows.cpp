#include "cpu/simd/routines.hpp"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/windows.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

/// Calls `work(tag, first)` for vectors that cover `count` elements. The last may overlap the one before it, so the
/// work must not read what it writes.
template <class Work>
HWY_INLINE void forEachVector(std::int64_t count, const Work& work) {
  if (count < lanes) {
    for (std::int64_t first = 0; first < count; ++first) work(OneFloat(), first);
  } else {
    for (std::int64_t first = 0; first < count; first += lanes) work(Floats(), std::min(first, count - lanes));
  }
}

/// Folds the windows of `Count` pixels at once, which hides the latency of each step and shares its weights.
template <int Count, class Step, class Finish>
HWY_INLINE void foldGroup(const Pixels& pixels, int first, float start, const Step& step, const Finish& finish) {
  // Plain arrays: std::array's members are not compiled for this target, and would spill the totals
  const float* inputs[Count];
  for (int pixel = 0; pixel < Count; ++pixel) inputs[pixel] = pixels.input + pixels.inputOffsets[first + pixel];
  forEachVector(pixels.channels, [&](auto tag, std::int64_t channel) HWY_ATTR {
    hn::Vec<decltype(tag)> totals[Count];
#pragma GCC unroll 8
    for (int pixel = 0; pixel < Count; ++pixel) totals[pixel] = hn::Set(tag, start);
    for (std::int64_t tap = 0; tap < std::ssize(pixels.taps); ++tap) {
      const std::int64_t offset = pixels.taps[tap] + channel;
#pragma GCC unroll 8
      for (int pixel = 0; pixel < Count; ++pixel) {
        totals[pixel] = step(tag, totals[pixel], hn::LoadU(tag, inputs[pixel] + offset), tap, channel);
      }
    }
#pragma GCC unroll 8
    for (int pixel = 0; pixel < Count; ++pixel) finish(tag, totals[pixel], first + pixel, channel);
  });
}

template <class Step, class Finish>
HWY_INLINE void foldWindows(const Pixels pixels, float start, const Step& step, const Finish& finish) {
  constexpr int group = 6;
  int first = 0;
  for (; first + group <= pixels.count; first += group) foldGroup<group>(pixels, first, start, step, finish);
  for (; first < pixels.count; ++first) foldGroup<1>(pixels, first, start, step, finish);
}

HWY_FLATTEN void depthwise(const Pixels& pixels, const float* weights, const float* scale,
                           const Destination& destination) {
  foldWindows(
      pixels, 0,
      [weights, channels = pixels.channels](auto tag, auto total, auto input, std::int64_t tap, std::int64_t channel)
          HWY_ATTR { return hn::MulAdd(input, hn::LoadU(tag, weights + tap * channels + channel), total); },
      [scale, to = destination, offsets = pixels.outputOffsets](auto tag, auto total, int pixel, std::int64_t channel)
          HWY_ATTR {
            if (scale != nullptr) total = hn::Mul(total, hn::LoadU(tag, scale + channel));
            deliver(tag, total, to, offsets[pixel], channel);
          });
}

HWY_FLATTEN void windowMaximum(const Pixels& pixels, float* output) {
  foldWindows(
      pixels, -std::numeric_limits<float>::infinity(),
      [](auto, auto total, auto input, std::int64_t, std::int64_t) HWY_ATTR { return maximum(input, total); },
      [&](auto tag, auto total, int pixel, std::int64_t channel)
          HWY_ATTR { hn::StoreU(total, tag, output + pixels.outputOffsets[pixel] + channel); });
}

HWY_FLATTEN void routeToMaxima(const Pixels& pixels, const float* maxima, const float* cotangents, float* gradient) {
  for (int pixel = 0; pixel < pixels.count; ++pixel) {
    const auto route = [&](auto tag, std::int64_t channel) HWY_ATTR {
      const auto largest = hn::LoadU(tag, maxima + pixels.outputOffsets[pixel] + channel);
      auto unplaced = hn::LoadU(tag, cotangents + pixels.outputOffsets[pixel] + channel);
      for (const std::int64_t tap : pixels.taps) {
        const std::int64_t at = pixels.inputOffsets[pixel] + tap + channel;
        const auto wins = hn::Eq(hn::LoadU(tag, pixels.input + at), largest);
        hn::StoreU(hn::Add(hn::LoadU(tag, gradient + at), hn::IfThenElseZero(wins, unplaced)), tag, gradient + at);
        unplaced = hn::IfThenZeroElse(wins, unplaced);
      }
    };
    std::int64_t channel = 0;
    for (; channel + lanes <= pixels.channels; channel += lanes) route(Floats(), channel);
    for (; channel < pixels.channels; ++channel) route(OneFloat(), channel);
  }
}

HWY_FLATTEN void windowAverage(const Pixels& pixels, const float* divisors, float* output) {
  foldWindows(
      pixels, 0,
      [](auto, auto total, auto input, std::int64_t, std::int64_t) HWY_ATTR { return hn::Add(total, input); },
      [&](auto tag, auto total, int pixel, std::int64_t channel) HWY_ATTR {
        hn::StoreU(hn::Div(total, hn::Set(tag, divisors[pixel])), tag, output + pixels.outputOffsets[pixel] + channel);
      });
}

void blend(const float* input, std::span<const std::int64_t> taps, const float* weights, float* output,
           std::int64_t count) {
  forEachVector(count, [&](auto tag, std::int64_t first) HWY_ATTR {
    auto total = hn::Zero(tag);
    for (std::size_t tap = 0; tap < taps.size(); ++tap) {
      total = hn::MulAdd(hn::Set(tag, weights[tap]), hn::LoadU(tag, input + taps[tap] + first), total);
    }
    hn::StoreU(total, tag, output + first);
  });
}

Windows windowRoutines() { return {depthwise, windowMaximum, routeToMaxima, windowAverage, blend}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(windowRoutines);
Windows windows() { return HWY_DYNAMIC_DISPATCH(windowRoutines)(); }

}  // namespace lamina::detail::simd
#endif
