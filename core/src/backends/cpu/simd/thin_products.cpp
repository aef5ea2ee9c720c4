#include "backends/cpu/simd/routines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/thin_products.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/prefetch.hpp"
#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

using Dots = ThinProducts::Dots;
using Mixing = ThinProducts::Mixing;
using WeightedSums = ThinProducts::WeightedSums;

/// How far ahead the rows of a stream are fetched, in bytes.
constexpr std::int64_t lead = 4096;

/// Vectors run along the depth, and their lanes are added up at the end.
template <int Rows, int Columns>
HWY_INLINE void dotTile(const Dots& block, int firstPixel) {
  const Pixels& pixels = block.pixels;
  const std::int64_t length = block.segmentLength;
  const std::int64_t depth = std::ssize(pixels.taps) * length;
  const float* inputs[Rows];
  Vector sums[Rows][Columns];
  LAMINA_UNROLLED
  for (int row = 0; row < Rows; ++row) {
    inputs[row] = pixels.input + pixels.inputOffsets[std::min(firstPixel + row, pixels.count - 1)];
    LAMINA_UNROLLED
    for (Vector& sum : sums[row]) sum = splat(0);
  }
  // A segment's last vector overlaps the one before it, and leaves out the lanes that are done.
  const auto isDone = hn::FirstN(Floats(), lanes - length % lanes);
  const float* weights = block.weights;
  for (const std::int64_t tap : pixels.taps) {
    const auto add = [&](std::int64_t at, const auto& kept) HWY_ATTR {
      LAMINA_UNROLLED
      for (int row = 0; row < Rows; ++row) {
        const Vector input = kept(load(inputs[row] + tap + at));
        if (Columns == 1) cpu::prefetch(inputs[row] + tap + at, lead);
        LAMINA_UNROLLED
        for (int column = 0; column < Columns; ++column) {
          sums[row][column] = hn::MulAdd(input, kept(load(weights + column * depth + at)), sums[row][column]);
        }
      }
    };
    for (std::int64_t at = 0; at + lanes <= length; at += lanes) add(at, [](Vector all) HWY_ATTR { return all; });
    if (length % lanes != 0)
      add(length - lanes, [&](Vector some) HWY_ATTR { return hn::IfThenZeroElse(isDone, some); });
    weights += length;
  }
  const Destination to = block.destination;
  LAMINA_UNROLLED
  for (int index = 0; index < Rows * Columns; ++index) {
    const int row = index / Columns;
    const int column = index % Columns;
    if (firstPixel + row >= pixels.count) break;
    const std::int64_t at = pixels.outputOffsets[firstPixel + row] + column * block.columnStep;
    float sum = hn::GetLane(hn::SumOfLanes(Floats(), sums[row][column]));
    if (to.bias != nullptr) sum += to.bias[column];
    if (to.residual != nullptr) sum += static_cast<const float*>(to.residual)[at];
    to.floats()[at] = to.clip != nullptr ? std::min(std::max(sum, to.clip->alpha), to.clip->beta) : sum;
  }
}

HWY_FLATTEN void dot(const Dots& block) {
  withCount<ThinProducts::mostColumns>(block.pixels.channels, [&](auto columns) HWY_ATTR {
    constexpr int rows = std::min(6, (registerCount - 6) / columns());
    for (int pixel = 0; pixel < block.pixels.count; pixel += rows) dotTile<rows, columns()>(block, pixel);
  });
}

/// A vector holds several pixels. For each depth, every lane fetches that input of its own pixel.
HWY_FLATTEN void mix(const Mixing& given) {
  const Mixing block = given;  // a copy, which no store can change
  const Destination& to = block.destination;
  const std::int64_t group = lanes / std::max(block.depth, block.columns);
  decltype(hn::SetTableIndices(Floats(), static_cast<const std::int32_t*>(nullptr))) sources[(lanes + 1) / 2];
  Vector weights[(lanes + 1) / 2];
  std::array<float, lanes> values{};
  const auto byLane = [&](const float* first, std::int64_t step) HWY_ATTR {
    for (std::int64_t lane = 0; lane < lanes; ++lane) values[lane] = first[lane % block.columns * step];
    return load(values.data());
  };
  for (std::int64_t depth = 0; depth < block.depth; ++depth) {
    std::array<std::int32_t, lanes> places{};
    for (std::int64_t lane = 0; lane < group * block.columns; ++lane) {
      places[lane] = static_cast<std::int32_t>(lane / block.columns * block.depth + depth);
    }
    sources[depth] = hn::SetTableIndices(Floats(), places.data());
    weights[depth] = byLane(block.weights + depth, block.depth);
  }
  const Vector bias = to.bias != nullptr ? byLane(to.bias, 1) : splat(0);
  const Vector low = splat(to.clip != nullptr ? to.clip->alpha : -infinity);
  const Vector high = splat(to.clip != nullptr ? to.clip->beta : infinity);
  const auto* const residual = static_cast<const float*>(to.residual);
  for (std::int64_t pixel = 0; pixel < block.pixels; pixel += group) {
    const std::int64_t at = pixel * block.columns;
    const std::int64_t outputsLeft = (block.pixels - pixel) * block.columns;
    const Vector input = loadFirst(block.input + pixel * block.depth, (block.pixels - pixel) * block.depth);
    Vector sums = residual != nullptr ? hn::Add(bias, loadFirst(residual + at, outputsLeft)) : bias;
    for (std::int64_t depth = 0; depth < block.depth; ++depth) {
      sums = hn::MulAdd(hn::TableLookupLanes(input, sources[depth]), weights[depth], sums);
    }
    // The next store mends the lanes that this one has to spare.
    if (outputsLeft >= lanes) {
      store(clip(sums, low, high), to.floats() + at);
    } else {
      storeFirst(clip(sums, low, high), to.floats() + at, outputsLeft);
    }
  }
}

/// With `IsPart`, its one vector has just the elements that are left.
template <int Rows, int Vectors, bool IsPart = false>
HWY_INLINE void addWeightedTile(const WeightedSums& block, std::int64_t first) {
  const std::int64_t count = IsPart ? block.length - first : lanes;
  Vector sums[Rows][Vectors];
  LAMINA_UNROLLED
  for (int index = 0; index < Rows * Vectors; ++index) sums[index / Vectors][index % Vectors] = splat(0);
  const float* factors = block.factors;
  for (const std::int64_t offset : block.offsets) {
    LAMINA_UNROLLED
    for (int vector = 0; vector < Vectors; ++vector) {
      const Vector input = loadFirst(block.input + offset + first + vector * lanes, count);
      LAMINA_UNROLLED
      for (int row = 0; row < Rows; ++row) {
        sums[row][vector] = hn::MulAdd(input, splat(factors[row * block.factorsPerRow]), sums[row][vector]);
      }
    }
    factors += block.factorsPerOffset;
  }
  LAMINA_UNROLLED
  for (int index = 0; index < Rows * Vectors; ++index) {
    float* const target = block.sums + index / Vectors * block.rowStep + first + index % Vectors * lanes;
    const Vector total = hn::Add(loadFirst(target, count), sums[index / Vectors][index % Vectors]);
    IsPart ? storeFirst(total, target, count) : store(total, target);
  }
}

HWY_FLATTEN void addWeighted(const WeightedSums& given) {
  const WeightedSums block = given;
  withCount<ThinProducts::mostColumns>(block.rows, [&](auto rows) HWY_ATTR {
    constexpr int vectors = std::min(6, (registerCount - 6) / rows());
    std::int64_t first = 0;
    for (; first + vectors * lanes <= block.length; first += vectors * lanes)
      addWeightedTile<rows(), vectors>(block, first);
    for (; first + 2 * lanes <= block.length; first += 2 * lanes) addWeightedTile<rows(), 2>(block, first);
    for (; first < block.length; first += lanes) addWeightedTile<rows(), 1, true>(block, first);
  });
}

ThinProducts thinRoutines() { return {lanes, dot, mix, addWeighted}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(thinRoutines);
ThinProducts thinProducts() { return HWY_DYNAMIC_DISPATCH(thinRoutines)(); }

}  // namespace lamina::detail::simd
#endif
