#include "cpu/simd/routines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/products.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "cpu/simd/vector-inl.hpp"

#include <hwy/cache_control.h>

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

// Twelve sums, two vectors of weights and one input fit in the sixteen registers of the smallest target.
constexpr int tileRows = 6;
constexpr int panelVectors = 2;
constexpr std::int64_t panelWidth = panelVectors * lanes;

/// Some adjacent pixels of a block, times one panel.
struct Tile {
  int firstPixel;
  std::int64_t firstColumn;
  const float* panel;
  // The tiles of a panel each fetch a share of the next, so that its first tile does not wait for main memory.
  std::uintptr_t ahead;  ///< Not a pointer, as it may be past the end of the weights
  std::uintptr_t aheadStep;
};

/// For the columns at the end that do not fill a vector.
HWY_NOINLINE void deliverFirst(const float* sums, std::int64_t count, const Destination& to, std::int64_t offset,
                               std::int64_t column) {
  for (std::int64_t lane = 0; lane < count; ++lane) {
    deliver(OneFloat(), hn::LoadU(OneFloat(), sums + lane), to, offset, column + lane);
  }
}

template <int Rows, int Vectors>
HWY_NOINLINE void multiplyTile(const ProductBlock& block, const Tile& tile) {
  const Floats tag;
  const Pixels& pixels = block.pixels;
  // Plain arrays: std::array's members are not compiled for this target, and would spill the sums
  Vector sums[Rows][Vectors];
#pragma GCC unroll 12
  for (int index = 0; index < Rows * Vectors; ++index) sums[index / Vectors][index % Vectors] = hn::Zero(tag);

  const float* weights = tile.panel;
  std::uintptr_t ahead = tile.ahead;
  const std::int64_t length = block.segmentLength;
  for (const std::int64_t tap : pixels.taps) {
    const float* inputs[Rows];
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) inputs[row] = pixels.input + pixels.inputOffsets[tile.firstPixel + row] + tap;
#pragma GCC unroll 2
    for (std::int64_t depth = 0; depth < length; ++depth, weights += panelWidth) {
      hwy::Prefetch(reinterpret_cast<const float*>(ahead += tile.aheadStep));
      Vector weight[Vectors];
#pragma GCC unroll 2
      for (int vector = 0; vector < Vectors; ++vector) weight[vector] = hn::LoadU(tag, weights + vector * lanes);
#pragma GCC unroll 6
      for (int row = 0; row < Rows; ++row) {
        const Vector input = hn::Set(tag, inputs[row][depth]);
#pragma GCC unroll 2
        for (int vector = 0; vector < Vectors; ++vector) {
          sums[row][vector] = hn::MulAdd(input, weight[vector], sums[row][vector]);
        }
      }
    }
  }

  const Destination to = block.destination;
  if (tile.firstColumn + Vectors * lanes <= pixels.channels) {
#pragma GCC unroll 12
    for (int index = 0; index < Rows * Vectors; ++index) {
      deliver(tag, sums[index / Vectors][index % Vectors], to, pixels.outputOffsets[tile.firstPixel + index / Vectors],
              tile.firstColumn + index % Vectors * lanes);
    }
    return;
  }
  std::array<float, std::size_t{Rows} * Vectors * lanes> spilled;
#pragma GCC unroll 12
  for (int index = 0; index < Rows * Vectors; ++index) {
    hn::StoreU(sums[index / Vectors][index % Vectors], tag, spilled.data() + index * lanes);
  }
  for (int row = 0; row < Rows; ++row) {
    deliverFirst(spilled.data() + row * lanes * Vectors, pixels.channels - tile.firstColumn, to,
                 pixels.outputOffsets[tile.firstPixel + row], tile.firstColumn);
  }
}

template <int Vectors, int Rows = tileRows>
HWY_INLINE void multiplyRows(int rows, const ProductBlock& block, const Tile& tile) {
  if (rows == Rows) return multiplyTile<Rows, Vectors>(block, tile);
  if constexpr (Rows > 1) multiplyRows<Vectors, Rows - 1>(rows, block, tile);
}

void multiply(const ProductBlock& block) {
  const Pixels& pixels = block.pixels;
  const std::int64_t depth = std::ssize(pixels.taps) * block.segmentLength;
  // The tiles are evened out, since one of a row or two has too few sums to keep the multipliers busy.
  const int tiles = (pixels.count + tileRows - 1) / tileRows;
  const int shorter = pixels.count / tiles;
  const int longerTiles = pixels.count % tiles;
  for (std::int64_t column = 0; column < pixels.channels; column += panelWidth) {
    const float* panel = block.panels + column * depth;
    Tile tile{0, column, panel, reinterpret_cast<std::uintptr_t>(panel + panelWidth * depth),
              panelWidth * sizeof(float) / tiles + 1};
    for (int index = 0; index < tiles; ++index) {
      const int rows = shorter + (index < longerTiles ? 1 : 0);
      if (pixels.channels - column > lanes) {
        multiplyRows<panelVectors>(rows, block, tile);
      } else {
        multiplyRows<1>(rows, block, tile);
      }
      tile.firstPixel += rows;
      tile.ahead += tile.aheadStep * depth;
    }
  }
}

Products productRoutines() { return {panelWidth, multiply}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(productRoutines);
Products products() { return HWY_DYNAMIC_DISPATCH(productRoutines)(); }

}  // namespace lamina::detail::simd
#endif
