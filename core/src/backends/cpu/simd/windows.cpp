#include "backends/cpu/prefetch.hpp"
#include "backends/cpu/simd/routines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/windows.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/delivery-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

/// How many pixels are folded at once, which hides the latency of each step.
constexpr int group = 8;
/// How far ahead a line's inputs are fetched, in bytes. The CPU does not foresee steps from pixel to pixel.
constexpr std::int64_t lead = 4096;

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

HWY_INLINE bool isInside(std::int64_t offset, std::int64_t length) {
  return static_cast<std::uint64_t>(offset) < static_cast<std::uint64_t>(length);
}

/// How many elements of a pixel's window are not padding.
float population(const Line& line, std::int64_t pixel) {
  const std::int64_t start = pixel * line.along.stride - line.along.padding.before;
  const std::int64_t inside = std::min(start + line.along.size, line.inputWidth) - std::max<std::int64_t>(start, 0);
  return static_cast<float>(line.planes.count * line.rows.count * inside);
}

/// Takes any window, a tap at a time. If `Checked`, some taps may be padding and some pixels past the end.
template <class Fold, bool Checked, class Tag>
HWY_INLINE void foldGroup(Tag tag, const Line& line, std::int64_t first, std::int64_t channel) {
  const std::int64_t channels = line.channels;
  const std::int64_t origin = (first * line.along.stride - line.along.padding.before) * channels + channel;
  hn::Vec<Tag> totals[group][1];
  LAMINA_UNROLLED
  for (auto& total : totals) total[0] = hn::Set(tag, Fold::identity);

  for (std::int64_t plane = 0; plane < line.planes.count; ++plane) {
    for (std::int64_t row = 0; row < line.rows.count; ++row) {
      const float* inputs = line.input + plane * line.planes.inputStep + row * line.rows.inputStep;
      const std::int64_t firstWeight = plane * line.planes.weightStep + row * line.rows.weightStep + channel;
      for (std::int64_t tap = 0; tap < line.along.size; ++tap) {
        const auto weight =
            Fold::hasWeights ? hn::LoadU(tag, line.weights + firstWeight + tap * channels) : hn::Zero(tag);
        std::int64_t offset = origin + tap * line.along.dilation * channels;
        LAMINA_UNROLLED
        for (int pixel = 0; pixel < group; ++pixel, offset += line.along.stride * channels) {
          if (Checked && !isInside(offset, line.inputWidth * channels)) continue;
          totals[pixel][0] = Fold::step(totals[pixel][0], hn::LoadU(tag, inputs + offset), weight);
        }
      }
    }
  }

  if constexpr (Fold::averages) {
    LAMINA_UNROLLED
    for (int pixel = 0; pixel < group; ++pixel) {
      totals[pixel][0] = quotient(totals[pixel][0], hn::Set(tag, population(line, first + pixel)));
    }
  }
  const int count = Checked ? static_cast<int>(std::min<std::int64_t>(group, line.last - first)) : group;
  deliver<true>(tag, totals, count, line.destination, channel, [=](int pixel) { return (first + pixel) * channels; });
}

template <class Fold>
HWY_FLATTEN HWY_NOINLINE void foldLine(const Line& given) {
  const Line line = given;  // a copy, which no store can change
  const op::WindowAxis& along = line.along;
  for (std::int64_t first = line.first; first < line.last; first += group) {
    const std::int64_t start = first * along.stride - along.padding.before;
    const std::int64_t end = start + std::int64_t{group - 1} * along.stride + along.extent();
    const bool isInterior = start >= 0 && end <= line.inputWidth && first + group <= line.last;
    forEachVector(line.channels, [&]<class Tag>(Tag tag, std::int64_t channel) HWY_ATTR {
      if (std::same_as<Tag, Floats> && isInterior) {
        foldGroup<Fold, false>(Floats(), line, first, channel);
      } else {
        foldGroup<Fold, true>(tag, line, first, channel);
      }
    });
  }
}

/// Which taps along the line are inside, for one pixel.
HWY_INLINE Interval tapsOf(const Line& line, std::int64_t pixel) {
  const std::int64_t start = pixel * line.along.stride - line.along.padding.before;
  if (start >= 0 && start + line.along.extent() <= line.inputWidth) return {0, line.along.size};
  return stepsInside(start, line.along.dilation, line.along.size, line.inputWidth);
}

template <class Fold, int Vectors>
HWY_INLINE void poolPixel(const Line& line, std::int64_t pixel, Interval taps, std::int64_t channel) {
  Vector totals[1][Vectors];
  LAMINA_UNROLLED
  for (int vector = 0; vector < Vectors; ++vector) totals[0][vector] = splat(Fold::identity);
  const std::int64_t origin =
      (pixel * line.along.stride - line.along.padding.before + taps.first) * line.channels + channel;
  for (std::int64_t plane = 0; plane < line.planes.count; ++plane) {
    for (std::int64_t row = 0; row < line.rows.count; ++row) {
      std::int64_t at = origin + plane * line.planes.inputStep + row * line.rows.inputStep;
      for (int tap = taps.first; tap < taps.last; ++tap, at += line.channels) {
        LAMINA_UNROLLED
        for (int vector = 0; vector < Vectors; ++vector) {
          cpu::prefetch(line.input + at + vector * lanes, 2 * lead);
          totals[0][vector] = Fold::step(totals[0][vector], load(line.input + at + vector * lanes), splat(0));
        }
      }
    }
  }
  LAMINA_UNROLLED
  for (int vector = 0; Fold::averages && vector < Vectors; ++vector) {
    totals[0][vector] = quotient(totals[0][vector], splat(population(line, pixel)));
  }
  deliver<true>(Floats(), totals, 1, line.destination, channel, [&](int) { return pixel * line.channels; });
}

/// Windows that hardly overlap are bound by memory, which is read best in its order: a pixel at a time.
template <class Fold>
HWY_FLATTEN HWY_NOINLINE void pool(const Line& given) {
  if (given.channels % lanes != 0 || given.along.size > 2 * given.along.stride) return foldLine<Fold>(given);
  const Line line = given;
  for (std::int64_t pixel = line.first; pixel < line.last; ++pixel) {
    const Interval taps = tapsOf(line, pixel);
    std::int64_t channel = 0;
    for (; channel + 4 * lanes <= line.channels; channel += 4 * lanes) poolPixel<Fold, 4>(line, pixel, taps, channel);
    if (channel + 2 * lanes <= line.channels)
      poolPixel<Fold, 2>(line, pixel, taps, std::exchange(channel, channel + 2 * lanes));
    if (channel < line.channels) poolPixel<Fold, 1>(line, pixel, taps, channel);
  }
}

/// Slides a window of `Rows` by `Size` along a line. Each input is read once, and added to all the sums that are open.
template <int Rows, int Size, int Stride>
HWY_INLINE void slide(const Line& line, std::int64_t channel, Vector low, Vector high) {
  const std::int64_t channels = line.channels;
  Vector weights[Rows][Size];
  LAMINA_UNROLLED
  for (int row = 0; row < Rows; ++row) {
    LAMINA_UNROLLED
    for (int tap = 0; tap < Size; ++tap) {
      weights[row][tap] = load(line.weights + row * line.rows.weightStep + tap * channels + channel);
    }
  }
  const Destination& to = line.destination;
  const auto* const residual = static_cast<const float*>(to.residual);
  const Vector bias = to.bias != nullptr ? load(to.bias + channel) : splat(0);
  constexpr int open = (Size + Stride - 1) / Stride;
  constexpr std::int64_t ahead = 2 * cpu::cacheLineBytes;
  Vector sums[open];
  LAMINA_UNROLLED
  for (Vector& sum : sums) sum = bias;

  // Each turn completes a pixel with its last taps. The first few pixels are before the line, and are dropped.
  const std::int64_t early = line.first - (open - 1);
  std::int64_t from = (early * Stride - line.along.padding.before + Size - Stride) * channels + channel;
  for (std::int64_t at = early * channels + channel; at < line.last * channels; at += channels) {
    LAMINA_UNROLLED
    for (int tap = Size - Stride; tap < Size; ++tap, from += channels) {
      if (HWY_UNLIKELY(!isInside(from, line.inputWidth * channels))) continue;
      // Fetches the next channels of the one row that is new, since the CPU does not foresee such long steps.
      cpu::prefetch(line.input + (Rows - 1) * line.rows.inputStep + from, ahead);
      LAMINA_UNROLLED
      for (int row = 0; row < Rows; ++row) {
        const Vector input = load(line.input + row * line.rows.inputStep + from);
        LAMINA_UNROLLED
        for (int next = 0; next * Stride <= tap; ++next) {
          sums[next] = hn::MulAdd(input, weights[row][tap - next * Stride], sums[next]);
        }
      }
    }
    if (HWY_LIKELY(at >= line.first * channels)) {
      const Vector sum = clip(residual != nullptr ? hn::Add(sums[0], load(residual + at)) : sums[0], low, high);
      if (HWY_LIKELY(to.encoding.isPlain())) {
        cpu::prefetch(to.floats() + at, ahead);
        store(sum, to.floats() + at);
      } else {
        storeEncoded(sum, to.encoding, to.output, at);
      }
    }
    LAMINA_UNROLLED
    for (int next = 0; next < open; ++next) sums[next] = next + 1 < open ? sums[next + 1] : bias;
  }
}

/// For a line that reaches at most `Rows` rows.
template <int Rows, int Size, int Stride>
HWY_FLATTEN HWY_NOINLINE void slideAlong(const Line& given) {
  if constexpr (Rows > 1) {
    if (given.rows.count < Rows) return slideAlong<Rows - 1, Size, Stride>(given);
  }
  const Line line = given;
  const op::Unary* const bounds = line.destination.clip;
  const Vector low = splat(bounds != nullptr ? bounds->alpha : -infinity);
  const Vector high = splat(bounds != nullptr ? bounds->beta : infinity);
  for (std::int64_t channel = 0; channel < line.channels; channel += lanes) {
    slide<Rows, Size, Stride>(line, std::min(channel, line.channels - lanes), low, high);
  }
}

template <int Size>
HWY_INLINE void slideWithSize(const Line& line) {
  line.along.stride == 1 ? slideAlong<Size, Size, 1>(line) : slideAlong<Size, Size, 2>(line);
}

void depthwise(const Line& line) {
  const bool slides = line.along.dilation == 1 && line.along.stride <= 2 && line.channels >= lanes &&
                      line.planes.count == 1 && line.rows.count > 0 && line.rows.count <= line.along.size;
  switch (slides ? line.along.size : 0) {
    case 3: return slideWithSize<3>(line);
    case 5: return slideWithSize<5>(line);
    case 7: return slideWithSize<7>(line);
    default: return foldLine<Convolving>(line);
  }
}

enum class Spreading : std::uint8_t { ToMaxima, Evenly, Weighted };

template <Spreading Manner, int Vectors, class Tag>
HWY_INLINE void spreadPixel(Tag tag, const BackLine& back, std::int64_t pixel, Interval taps, std::int64_t channel) {
  const Line& line = back.line;
  hn::Vec<Tag> shares[Vectors];
  hn::Vec<Tag> maxima[Vectors];
  LAMINA_UNROLLED
  for (int vector = 0; vector < Vectors; ++vector) {
    const std::int64_t at = pixel * line.channels + channel + vector * lanes;
    shares[vector] = hn::LoadU(tag, back.cotangents + at);
    if (Manner == Spreading::Evenly) shares[vector] = quotient(shares[vector], hn::Set(tag, population(line, pixel)));
    maxima[vector] = Manner == Spreading::ToMaxima ? hn::LoadU(tag, back.maxima + at) : hn::Zero(tag);
  }
  const std::int64_t origin = (pixel * line.along.stride - line.along.padding.before) * line.channels + channel;
  for (std::int64_t plane = 0; plane < line.planes.count; ++plane) {
    for (std::int64_t row = 0; row < line.rows.count; ++row) {
      const std::int64_t start = origin + plane * line.planes.inputStep + row * line.rows.inputStep;
      const std::int64_t firstWeight = plane * line.planes.weightStep + row * line.rows.weightStep + channel;
      for (std::int64_t tap = taps.first; tap < taps.last; ++tap) {
        LAMINA_UNROLLED
        for (int vector = 0; vector < Vectors; ++vector) {
          const std::int64_t at = start + tap * line.along.dilation * line.channels + vector * lanes;
          auto share = shares[vector];
          if constexpr (Manner == Spreading::ToMaxima) {
            cpu::prefetch(line.input + at, lead);
            const auto wins = hn::Eq(hn::LoadU(tag, line.input + at), maxima[vector]);
            shares[vector] = hn::IfThenZeroElse(wins, share);
            share = hn::IfThenElseZero(wins, share);
          } else if constexpr (Manner == Spreading::Weighted) {
            share = hn::Mul(share, hn::LoadU(tag, line.weights + firstWeight + tap * line.channels + vector * lanes));
          }
          hn::StoreU(hn::Add(hn::LoadU(tag, back.gradient + at), share), tag, back.gradient + at);
        }
      }
    }
  }
}

template <Spreading Manner>
HWY_FLATTEN HWY_NOINLINE void spreadAs(const BackLine& given) {
  const BackLine back = given;
  const Line& line = back.line;
  for (std::int64_t pixel = line.first; pixel < line.last; ++pixel) {
    const Interval taps = tapsOf(line, pixel);
    std::int64_t channel = 0;
    for (; channel + 2 * lanes <= line.channels; channel += 2 * lanes)
      spreadPixel<Manner, 2>(Floats(), back, pixel, taps, channel);
    const auto one = [&](auto tag, std::int64_t first)
                         HWY_ATTR { spreadPixel<Manner, 1>(tag, back, pixel, taps, first); };
    if (channel + lanes <= line.channels) one(Floats(), std::exchange(channel, channel + lanes));
    if (channel < line.channels) forHalvesOf(Floats(), channel, line.channels, one);
  }
}

void spread(const BackLine& back) {
  if (back.maxima != nullptr) return spreadAs<Spreading::ToMaxima>(back);
  back.line.weights != nullptr ? spreadAs<Spreading::Weighted>(back) : spreadAs<Spreading::Evenly>(back);
}

template <int Taps, class Tag>
HWY_INLINE void correlateTaps(Tag tag, const Pixels& pixels, const float* const (&inputs)[Taps],
                              const float* cotangents, float* sums, std::int64_t rowStep) {
  hn::Vec<Tag> totals[Taps];
  LAMINA_UNROLLED
  for (int tap = 0; tap < Taps; ++tap) totals[tap] = hn::LoadU(tag, sums + tap * rowStep);
  for (int pixel = 0; pixel < pixels.count; ++pixel) {
    const auto cotangent = hn::LoadU(tag, cotangents + pixels.outputOffsets[pixel]);
    LAMINA_UNROLLED
    for (int tap = 0; tap < Taps; ++tap) {
      totals[tap] = hn::MulAdd(hn::LoadU(tag, inputs[tap] + pixels.inputOffsets[pixel]), cotangent, totals[tap]);
    }
  }
  LAMINA_UNROLLED
  for (int tap = 0; tap < Taps; ++tap) hn::StoreU(totals[tap], tag, sums + tap * rowStep);
}

HWY_FLATTEN void correlate(const Pixels& pixels, const float* cotangents, float* sums, std::int64_t rowStep) {
  const auto allTaps = [&](auto tag, std::int64_t channel) HWY_ATTR {
    const auto at = [&](std::int64_t tap) { return pixels.input + pixels.taps[tap] + channel; };
    std::int64_t tap = 0;
    for (; tap + 3 <= std::ssize(pixels.taps); tap += 3) {
      correlateTaps(tag, pixels, {at(tap), at(tap + 1), at(tap + 2)}, cotangents + channel,
                    sums + tap * rowStep + channel, rowStep);
    }
    for (; tap < std::ssize(pixels.taps); ++tap) {
      correlateTaps(tag, pixels, {at(tap)}, cotangents + channel, sums + tap * rowStep + channel, rowStep);
    }
  };
  std::int64_t channel = 0;
  for (; channel + lanes <= pixels.channels; channel += lanes) allTaps(Floats(), channel);
  forHalvesOf(Floats(), channel, pixels.channels, allTaps);
}

/// A long place, whose few taps stay in registers.
template <int Taps>
HWY_INLINE void blendLong(const Resampling& axis, std::int64_t firstTap, const float* input, float* output,
                          std::int64_t count) {
  Vector weights[Taps];
  const float* rows[Taps];
  LAMINA_UNROLLED
  for (int tap = 0; tap < Taps; ++tap) {
    weights[tap] = splat(axis.weights[firstTap + tap]);
    rows[tap] = input + axis.sources[firstTap + tap];
  }
  const auto blendAt = [&](std::int64_t at) HWY_ATTR {
    Vector total = splat(0);
    LAMINA_UNROLLED
    for (int tap = 0; tap < Taps; ++tap) total = hn::MulAdd(weights[tap], load(rows[tap] + at), total);
    store(total, output + at);
  };
  for (std::int64_t at = 0; at < count - lanes; at += lanes) blendAt(at);
  blendAt(count - lanes);
}

HWY_FLATTEN void resample(const Resampling& given, const float* input, std::int64_t firstPlace, std::int64_t places,
                          float* output, std::int64_t count) {
  constexpr int fewTaps = 4;
  const Resampling axis = given;
  const std::int64_t lastPlace = firstPlace + places;
  std::int64_t place = firstPlace;
  const auto blend = [&](auto tag, std::int64_t at) HWY_ATTR {
    auto total = hn::Zero(tag);
    for (std::int64_t tap = axis.starts[place], last = axis.starts[place + 1]; tap < last; ++tap) {
      total = hn::MulAdd(hn::Set(tag, axis.weights[tap]), hn::LoadU(tag, input + axis.sources[tap] + at), total);
    }
    hn::StoreU(total, tag, output + at);
  };
  // What a vector writes past the end of a short place is the next one's to mend.
  if (lanes >= 4 && count > 1 && count <= 4) {
    for (; place < std::min(axis.roomyPlaces, lastPlace - 1); ++place, output += count)
      blend(hn::CappedTag<float, 4>(), 0);
  }
  for (; place < lastPlace; ++place, output += count) {
    const std::int64_t first = axis.starts[place];
    if (const std::int64_t taps = axis.starts[place + 1] - first; count >= 2 * lanes && taps > 0 && taps <= fewTaps) {
      withCount<fewTaps>(taps, [&](auto few) HWY_ATTR { blendLong<few()>(axis, first, input, output, count); });
    } else {
      forEachVector(count, blend);
    }
  }
}

Windows windowRoutines() { return {depthwise, pool<Maximizing>, pool<Averaging>, spread, correlate, resample}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(windowRoutines);
Windows windows() { return HWY_DYNAMIC_DISPATCH(windowRoutines)(); }

}  // namespace lamina::detail::simd
#endif
