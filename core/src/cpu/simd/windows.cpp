#include "cpu/simd/routines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/windows.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

/// How many pixels are folded at once, which hides the latency of each step.
constexpr int group = 8;

struct Convolving {
  static constexpr float identity = 0;
  static constexpr bool hasWeights = true;
  static constexpr bool averages = false;

  template <class V>
  static HWY_INLINE V step(V total, V input, V weight) {
    return hn::MulAdd(input, weight, total);
  }
};

struct Maximizing {
  static constexpr float identity = -infinity;
  static constexpr bool hasWeights = false;
  static constexpr bool averages = false;

  template <class V>
  static HWY_INLINE V step(V total, V input, V /*weight*/) {
    return maximum(input, total);
  }
};

struct Averaging {
  static constexpr float identity = 0;
  static constexpr bool hasWeights = false;
  static constexpr bool averages = true;

  template <class V>
  static HWY_INLINE V step(V total, V input, V /*weight*/) {
    return hn::Add(total, input);
  }
};

/// Takes `Size` adjacent taps into the totals of pixels that are `Stride` inputs apart, and reads each input once.
/// The inputs are `step` apart from `offset` on. If `Checked`, those outside [0, length) are padding.
template <class Fold, int Size, int Stride, bool Checked, class Tag>
HWY_INLINE void foldTaps(Tag tag, hn::Vec<Tag> (&totals)[group][1], const float* inputs, std::int64_t offset,
                         std::int64_t step, std::int64_t length, const hn::Vec<Tag> (&weights)[Size]) {
  LAMINA_UNROLLED
  for (int place = 0; place < (group - 1) * Stride + Size; ++place, offset += step) {
    if (Checked && static_cast<std::uint64_t>(offset) >= static_cast<std::uint64_t>(length)) continue;
    const auto input = hn::LoadU(tag, inputs + offset);
    LAMINA_UNROLLED
    for (int tap = place % Stride; tap < Size; tap += Stride) {
      const int pixel = (place - tap) / Stride;
      if (pixel >= 0 && pixel < group) totals[pixel][0] = Fold::step(totals[pixel][0], input, weights[tap]);
    }
  }
}

/// How many elements of a pixel's window are not padding.
float population(const Line& line, std::int64_t pixel) {
  const std::int64_t start = pixel * line.along.stride - line.along.padding.before;
  const std::int64_t inside = std::min(start + line.along.size, line.inputWidth) - std::max<std::int64_t>(start, 0);
  return static_cast<float>(line.planes.count * line.rows.count * inside);
}

/// A `Size` of 1 takes any window, a tap at a time. Any other is that of the window, which is not dilated.
template <class Fold, int Size, int Stride, bool Checked, class Tag>
HWY_INLINE void foldGroup(Tag tag, const Line& line, std::int64_t first, std::int64_t channel) {
  const std::int64_t channels = line.channels;
  const std::int64_t origin = (first * line.along.stride - line.along.padding.before) * channels + channel;
  const std::int64_t step = Size == 1 ? line.along.stride * channels : channels;
  hn::Vec<Tag> totals[group][1];
  LAMINA_UNROLLED
  for (auto& total : totals) total[0] = hn::Set(tag, Fold::identity);

  for (std::int64_t plane = 0; plane < line.planes.count; ++plane) {
    for (std::int64_t row = 0; row < line.rows.count; ++row) {
      const float* inputs = line.input + plane * line.planes.inputStep + row * line.rows.inputStep;
      const std::int64_t firstWeight = plane * line.planes.weightStep + row * line.rows.weightStep + channel;
      for (std::int64_t tap = 0; tap < (Size == 1 ? line.along.size : 1); ++tap) {
        hn::Vec<Tag> weights[Size];
        LAMINA_UNROLLED
        for (int next = 0; next < Size; ++next) {
          weights[next] =
              Fold::hasWeights ? hn::LoadU(tag, line.weights + firstWeight + (tap + next) * channels) : hn::Zero(tag);
        }
        foldTaps<Fold, Size, Stride, Checked>(tag, totals, inputs, origin + tap * line.along.dilation * channels, step,
                                              line.inputWidth * channels, weights);
      }
    }
  }

  if constexpr (Fold::averages) {
    LAMINA_UNROLLED
    for (int pixel = 0; pixel < group; ++pixel) {
      totals[pixel][0] = hn::Div(totals[pixel][0], hn::Set(tag, population(line, first + pixel)));
    }
  }
  const int count = Checked ? static_cast<int>(std::min<std::int64_t>(group, line.last - first)) : group;
  deliver(tag, totals, count, line.destination, channel, [=](int pixel) { return (first + pixel) * channels; });
}

template <class Fold, int Size = 1, int Stride = 1>
HWY_FLATTEN HWY_NOINLINE void foldLine(const Line& given) {
  const Line line = given;  // a copy, which no store can change
  const op::WindowAxis& along = line.along;
  for (std::int64_t first = line.first; first < line.last; first += group) {
    const std::int64_t start = first * along.stride - along.padding.before;
    const std::int64_t end = start + std::int64_t{group - 1} * along.stride + along.extent();
    const bool isInterior = start >= 0 && end <= line.inputWidth && first + group <= line.last;
    forEachVector(line.channels, [&]<class Tag>(Tag tag, std::int64_t channel) HWY_ATTR {
      if constexpr (!std::same_as<Tag, Floats>) {
        foldGroup<Fold, 1, 1, true>(tag, line, first, channel);
      } else if (isInterior) {
        foldGroup<Fold, Size, Stride, false>(tag, line, first, channel);
      } else {
        foldGroup<Fold, Size, Stride, true>(tag, line, first, channel);
      }
    });
  }
}

template <int Size>
HWY_INLINE void convolveWithSize(const Line& line) {
  line.along.stride == 1 ? foldLine<Convolving, Size, 1>(line) : foldLine<Convolving, Size, 2>(line);
}

void depthwise(const Line& line) {
  const bool windowsShareInputs = line.along.dilation == 1 && line.along.stride <= 2;
  switch (windowsShareInputs ? line.along.size : 0) {
    case 3: return convolveWithSize<3>(line);
    case 5: return convolveWithSize<5>(line);
    case 7: return convolveWithSize<7>(line);
    default: return foldLine<Convolving>(line);
  }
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

Windows windowRoutines() { return {depthwise, foldLine<Maximizing>, foldLine<Averaging>, routeToMaxima, blend}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(windowRoutines);
Windows windows() { return HWY_DYNAMIC_DISPATCH(windowRoutines)(); }

}  // namespace lamina::detail::simd
#endif
