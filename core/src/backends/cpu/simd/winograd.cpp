// Convolving is multiplying polynomials. The kernel and a tile of the input are taken to their values at a few points,
// multiplied there, and interpolated: Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2015).
#include "backends/cpu/simd/routines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/delivery-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

constexpr int taps = 3;

template <class V>
HWY_INLINE V times(float factor, V x) {
  return hn::Mul(hn::Set(hn::DFromV<V>(), factor), x);
}

template <class V>
HWY_INLINE V plusTimes(V base, float factor, V x) {
  return hn::MulAdd(hn::Set(hn::DFromV<V>(), factor), x, base);
}

template <class V>
HWY_INLINE V minusTimes(V base, float factor, V x) {
  return hn::NegMulAdd(hn::Set(hn::DFromV<V>(), factor), x, base);
}

/// The kernel's values at `point` and at its negative, over `divisor`.
HWY_INLINE void evaluate(const Vector (&kernel)[taps], float point, float divisor, Vector* values) {
  const Vector even = plusTimes(times(1 / divisor, kernel[0]), point * point / divisor, kernel[2]);
  values[0] = plusTimes(even, point / divisor, kernel[1]);
  values[1] = minusTimes(even, point / divisor, kernel[1]);
}

/// Two outputs along an axis, from the points 0, 1, -1 and infinity.
struct TwoOutputs {
  static constexpr int outputs = 2;
  static constexpr int points = 4;

  static HWY_INLINE void fromKernel(const Vector (&in)[taps], Vector (&out)[points]) {
    out[0] = in[0];
    evaluate(in, 1, 2, out + 1);
    out[3] = in[2];
  }

  template <class V>
  static HWY_INLINE void fromInput(const V (&in)[points], V (&out)[points]) {
    out[0] = hn::Sub(in[0], in[2]);
    out[1] = hn::Add(in[2], in[1]);
    out[2] = hn::Sub(in[2], in[1]);
    out[3] = hn::Sub(in[3], in[1]);
  }

  template <class V>
  static HWY_INLINE void toOutput(const V (&in)[points], V (&out)[outputs]) {
    out[0] = hn::Add(in[0], hn::Add(in[1], in[2]));
    out[1] = hn::Add(in[3], hn::Sub(in[1], in[2]));
  }
};

/// Four outputs, from the points 0, ±a, ±b and infinity. Near reciprocals round less than the usual 1 and 2, and these
/// have powers that are exact in a float.
struct FourOutputs {
  static constexpr int outputs = 4;
  static constexpr int points = 6;
  static constexpr float a = 0.625F;
  static constexpr float b = 1.5F;
  static constexpr float aa = a * a;
  static constexpr float bb = b * b;

  static HWY_INLINE void fromKernel(const Vector (&in)[taps], Vector (&out)[points]) {
    out[0] = times(1 / (aa * bb), in[0]);
    evaluate(in, a, 2 * aa * (aa - bb), out + 1);
    evaluate(in, b, 2 * bb * (bb - aa), out + 3);
    out[5] = in[2];
  }

  // For each point, the coefficients of the polynomial that is zero at all the others.
  template <class V>
  static HWY_INLINE void fromInput(const V (&in)[points], V (&out)[points]) {
    const V evenA = minusTimes(in[4], bb, in[2]);
    const V oddA = minusTimes(in[3], bb, in[1]);
    const V evenB = minusTimes(in[4], aa, in[2]);
    const V oddB = minusTimes(in[3], aa, in[1]);
    out[0] = minusTimes(evenA, aa, minusTimes(in[2], bb, in[0]));
    out[1] = plusTimes(evenA, a, oddA);
    out[2] = minusTimes(evenA, a, oddA);
    out[3] = plusTimes(evenB, b, oddB);
    out[4] = minusTimes(evenB, b, oddB);
    out[5] = minusTimes(minusTimes(in[5], bb, in[3]), aa, oddA);
  }

  template <class V>
  static HWY_INLINE void toOutput(const V (&in)[points], V (&out)[outputs]) {
    const V evenA = hn::Add(in[1], in[2]);
    const V oddA = hn::Sub(in[1], in[2]);
    const V evenB = hn::Add(in[3], in[4]);
    const V oddB = hn::Sub(in[3], in[4]);
    out[0] = hn::Add(in[0], hn::Add(evenA, evenB));
    out[1] = plusTimes(times(a, oddA), b, oddB);
    out[2] = plusTimes(times(aa, evenA), bb, evenB);
    out[3] = plusTimes(plusTimes(in[5], aa * a, oddA), bb * b, oddB);
  }
};

/// Applies a transform from `In` values to `Out` down each column of a square and then along each row, which it passes
/// to `write(row, values)`.
template <class V, int In, int Out, class Read, class Transform, class Write>
HWY_INLINE void transformSquare(const Read& read, const Transform& transform, const Write& write) {
  V halfway[Out][In];
  LAMINA_UNROLLED
  for (int column = 0; column < In; ++column) {
    V in[In];
    V out[Out];
    LAMINA_UNROLLED
    for (int row = 0; row < In; ++row) in[row] = read(row, column);
    transform(in, out);
    LAMINA_UNROLLED
    for (int row = 0; row < Out; ++row) halfway[row][column] = out[row];
  }
  LAMINA_UNROLLED
  for (int row = 0; row < Out; ++row) {
    V out[Out];
    transform(halfway[row], out);
    write(row, out);
  }
}

/// Stores the rows of a transformed square in turn, each value in the next matrix.
template <class Tag, Encoding::Kind Kind = Encoding::Kind::Float32>
struct Scatter {
  void* target;
  std::int64_t first;
  std::int64_t matrixStep;

  template <int Points>
  HWY_INLINE void operator()(int row, const hn::Vec<Tag> (&values)[Points]) const {
    std::int64_t next = first + row * Points * matrixStep;
    LAMINA_UNROLLED
    for (const auto& value : values) storeAs<Kind>(value, Tag(), target, std::exchange(next, next + matrixStep));
  }
};

template <class Method>
HWY_FLATTEN void transformKernel(const PanelRows& rows, std::int64_t tapStep, std::int64_t matrixStep) {
  for (std::int64_t panel = 0; panel * panelWidth < rows.columns; ++panel) {
    for (std::int64_t at = 0; at < rows.rows * panelWidth; at += lanes) {
      const std::int64_t column = std::min(panel * panelWidth + at % panelWidth, rows.columns);
      const std::int64_t count = rows.columns - column;
      const float* source = rows.source + at / panelWidth * rows.rowStep + column;
      const Vector scale = rows.scale != nullptr ? loadFirst(rows.scale + column, count) : splat(1);
      transformSquare<Vector, taps, Method::points>(
          [&](int y, int x) HWY_ATTR { return hn::Mul(loadFirst(source + (y * taps + x) * tapStep, count), scale); },
          [](const auto& in, auto& out) HWY_ATTR { Method::fromKernel(in, out); },
          Scatter<Floats>{rows.target, panel * rows.panelSize + at, matrixStep});
    }
  }
}

template <class Method, Encoding::Kind Kind>
HWY_FLATTEN void transformInput(const float* image, const float* zeros, const Patch& patch, void* target,
                                std::int64_t matrixStep) {
  constexpr int points = Method::points;
  const float* pixels[points][points];
  for (int row = 0; row < points; ++row) {
    const bool rowIsInside = row >= patch.rows.first && row < patch.rows.last;
    for (int column = 0; column < points; ++column) {
      const bool isInside = rowIsInside && column >= patch.columns.first && column < patch.columns.last;
      pixels[row][column] = isInside ? image + (patch.origin + row * patch.rowStep + column * patch.columnStep) : zeros;
    }
  }
  forEachVector(patch.channels, [&]<class Tag>(Tag tag, std::int64_t channel) HWY_ATTR {
    transformSquare<hn::Vec<Tag>, points, points>(
        [&](int row, int column) HWY_ATTR { return hn::LoadU(tag, pixels[row][column] + channel); },
        [](const auto& in, auto& out) HWY_ATTR { Method::fromInput(in, out); },
        Scatter<Tag, Kind>{target, channel, matrixStep});
  });
}

template <class Method>
HWY_FLATTEN void transformOutput(const float* source, std::int64_t matrixStep, const Patch& where,
                                 const Destination& destination) {
  constexpr int points = Method::points;
  constexpr int outputs = Method::outputs;
  const Patch patch = where;  // copies, which no store can change
  const Destination to = destination;
  forEachVector(patch.channels, [&]<class Tag>(Tag tag, std::int64_t channel) HWY_ATTR {
    transformSquare<hn::Vec<Tag>, points, outputs>(
        [&](int row, int column)
            HWY_ATTR { return hn::LoadU(tag, source + (row * points + column) * matrixStep + channel); },
        [](const auto& in, auto& out) HWY_ATTR { Method::toOutput(in, out); },
        [&](int row, const auto& values) HWY_ATTR {
          if (row >= patch.rows.last) return;
          hn::Vec<Tag> sums[outputs][1];
          LAMINA_UNROLLED
          for (int column = 0; column < outputs; ++column) sums[column][0] = values[column];
          deliver<true>(tag, sums, patch.columns.last, to, channel,
                        [&](int column) { return patch.origin + row * patch.rowStep + column * patch.columnStep; });
        });
  });
}

template <class Method, Encoding::Kind Kind = Encoding::Kind::Float32>
Winograd routinesOf() {
  return {transformKernel<Method>, transformInput<Method, Kind>, transformOutput<Method>};
}

Winograd winogradRoutines(int tileSize, [[maybe_unused]] bool isNarrow) {
#if LAMINA_AVX512
  if (isNarrow) return routinesOf<TwoOutputs, Encoding::Kind::BFloat16>();
#endif
  return tileSize == 2 ? routinesOf<TwoOutputs>() : routinesOf<FourOutputs>();
}

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(winogradRoutines);
Winograd winograd(int tileSize, bool isNarrow) { return HWY_DYNAMIC_DISPATCH(winogradRoutines)(tileSize, isNarrow); }

}  // namespace lamina::detail::simd
#endif
