#include "backends/cpu/prefetch.hpp"
#include "backends/cpu/simd/routines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/products.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

// The sums take three quarters of the registers, and their factors the rest. Eight keep the multipliers busy.
constexpr int mostSums = registerCount * 3 / 4;
constexpr int enoughSums = 8;
constexpr int mostRows = 6;  // each has its address in a register

/// For each two rows of a panel: enough that two tiles reach every cache line.
template <int Vectors>
constexpr int prefetches = std::max<int>(1, Vectors* lanes / 16);

/// Some adjacent pixels of a block, times some vectors of columns.
struct Tile {
  int firstPixel;
  std::int64_t firstColumn;
  const float* panel;
  std::int64_t panelSize;
  // The tiles of a panel each fetch a share of the next, so that its first tile does not wait for main memory.
  std::int64_t ahead;  ///< In bytes from the panel
  std::int64_t aheadStep;
};

/// For a tile whose last vector is not full.
HWY_NOINLINE void deliverRagged(const float* sums, int rows, std::int64_t rowStep, const ProductBlock& block,
                                const Tile& tile) {
  const std::int64_t columns = block.pixels.channels - tile.firstColumn;
  for (int row = 0; row < rows; ++row, sums += rowStep) {
    const auto offsetOf = [offset = block.pixels.outputOffsets[tile.firstPixel + row]](int) { return offset; };
    const auto deliverOne = [&](auto tag, std::int64_t column) HWY_ATTR {
      hn::Vec<decltype(tag)> sum[1][1] = {{hn::LoadU(tag, sums + column)}};
      deliver(tag, sum, 1, block.destination, tile.firstColumn + column, offsetOf);
    };
    std::int64_t column = 0;
    for (; column + lanes <= columns; column += lanes) deliverOne(Floats(), column);
    forHalvesOf(Floats(), column, columns, deliverOne);
  }
}

/// Adds the products of one input of each row with one row of the weights.
template <int Rows, int Vectors>
HWY_INLINE void accumulate(Vector (&sums)[Rows][Vectors], const float* const (&inputs)[Rows], std::int64_t depth,
                           const float* weights, std::int64_t panelSize) {
  const auto weight = [=](int vector) HWY_ATTR {
    return load(weights + vector / panelVectors * panelSize + vector % panelVectors * lanes);
  };
  // The shorter side is held in registers while the longer goes past.
  LAMINA_UNROLLED
  for (int index = 0; index < Rows * Vectors; ++index) {
    const int row = Rows >= Vectors ? index / Vectors : index % Rows;
    const int vector = Rows >= Vectors ? index % Vectors : index / Rows;
    sums[row][vector] = hn::MulAdd(splat(inputs[row][depth]), weight(vector), sums[row][vector]);
  }
}

template <int Rows, int Vectors>
HWY_INLINE void multiplyTile(const ProductBlock& block, Tile& tile) {
  // A tile with too few sums keeps several sets of them, which take turns.
  constexpr int sets = std::max(1, enoughSums / (Rows * Vectors));
  constexpr int stride = std::max(sets, 2);
  const Pixels& pixels = block.pixels;
  Vector sums[sets][Rows][Vectors];
  LAMINA_UNROLLED
  for (int index = 0; index < sets * Rows * Vectors; ++index) {
    sums[index / Vectors / Rows][index / Vectors % Rows][index % Vectors] = splat(0);
  }

  const float* const panel = tile.panel;
  const float* weights = panel;
  std::int64_t ahead = tile.ahead;
  const std::int64_t aheadStep = tile.aheadStep;
  const float* inputs[Rows];
  LAMINA_UNROLLED
  for (int row = 0; row < Rows; ++row) inputs[row] = pixels.input + pixels.inputOffsets[tile.firstPixel + row];
  for (std::int64_t depth : pixels.taps) {
    const std::int64_t end = depth + block.segmentLength;
    for (; depth < end - (stride - 1); depth += stride, weights += stride * panelWidth) {
      LAMINA_UNROLLED
      for (int turn = 0; Rows > 3 && turn < prefetches<Vectors>; ++turn) cpu::prefetch(panel, ahead += aheadStep);
      LAMINA_UNROLLED
      for (int turn = 0; turn < stride; ++turn) {
        accumulate(sums[turn % sets], inputs, depth + turn, weights + turn * panelWidth, tile.panelSize);
      }
    }
    for (; depth < end; ++depth, weights += panelWidth) accumulate(sums[0], inputs, depth, weights, tile.panelSize);
  }
  tile.ahead = ahead;
  LAMINA_UNROLLED
  for (int index = Rows * Vectors; index < sets * Rows * Vectors; ++index) {
    Vector& total = sums[0][index / Vectors % Rows][index % Vectors];
    total = hn::Add(total, sums[index / Vectors / Rows][index / Vectors % Rows][index % Vectors]);
  }

  if (tile.firstColumn + Vectors * lanes <= pixels.channels) {
    return deliver(Floats(), sums[0], Rows, block.destination, tile.firstColumn,
                   [offsets = pixels.outputOffsets + tile.firstPixel](int row) { return offsets[row]; });
  }
  std::array<float, std::size_t{Rows} * Vectors * lanes> spilled;
  LAMINA_UNROLLED
  for (int index = 0; index < Rows * Vectors; ++index) {
    store(sums[0][index / Vectors][index % Vectors], spilled.data() + index * lanes);
  }
  deliverRagged(spilled.data(), Rows, Vectors * lanes, block, tile);
}

/// Does `count` tiles, and leaves `tile` at the next.
template <int Rows, int Vectors>
HWY_FLATTEN HWY_NOINLINE void multiplyTiles(const ProductBlock& block, Tile& tile, int count) {
  for (; count > 0; --count, tile.firstPixel += Rows) multiplyTile<Rows, Vectors>(block, tile);
}

template <int Rows, int Vectors>
HWY_INLINE void multiplyUpTo(int rows, const ProductBlock& block, Tile& tile) {
  if (rows == Rows) return multiplyTiles<Rows, Vectors>(block, tile, 1);
  if constexpr (Rows > 1) multiplyUpTo<Rows - 1, Vectors>(rows, block, tile);
}

/// Multiplies all the pixels by `Vectors` vectors of columns.
template <int Vectors>
HWY_INLINE int multiplyColumns(const ProductBlock& block, std::int64_t column) {
  constexpr int tallest = std::min(mostRows, mostSums / Vectors);
  const int count = block.pixels.count;
  const std::int64_t depth = std::ssize(block.pixels.taps) * block.segmentLength;
  const std::int64_t panelSize = panelWidth * depth;
  const float* panel = block.panels + column * depth;
  constexpr std::int64_t rowBytes = Vectors * lanes * sizeof(float);
  Tile tile{0, column, panel, panelSize, rowBytes * depth, 0};
  if (count > 3) tile.aheadStep = 2 * rowBytes / prefetches<Vectors> / ((count + tallest - 1) / tallest) + 1;
  // Where the rows do not fill whole tiles, the last two tiles share what is left, since a short one is slow.
  const int whole = count / tallest - (count % tallest != 0 ? 1 : 0);
  if (whole > 0) multiplyTiles<tallest, Vectors>(block, tile, whole);
  if (const int left = count - tile.firstPixel; left > tallest) multiplyUpTo<tallest, Vectors>(left / 2, block, tile);
  if (tile.firstPixel < count) multiplyUpTo<tallest, Vectors>(count - tile.firstPixel, block, tile);
  return Vectors;
}

void multiply(const ProductBlock& block) {
  const std::int64_t vectors = (block.pixels.channels + lanes - 1) / lanes;
  // Few rows make up for it with more columns, and an odd vector at the end joins the panel before it.
  const bool fitsFour = std::min(block.pixels.count, mostRows) * 4 <= mostSums;
  // One row is bound by its weights. Deep ones come from main memory, which delivers more through more streams.
  constexpr int widest = registerCount / 2;
  const bool streams = block.pixels.count == 1 && block.segmentLength >= 1024;
  const std::int64_t wide = streams ? vectors / widest * widest : 0;
  const auto multiplyFrom = [&](std::int64_t vector) HWY_ATTR {
    const std::int64_t left = vectors - vector;
    const std::int64_t column = vector * lanes;
    if (vector < wide) return multiplyColumns<widest>(block, column);
    if (fitsFour && left >= 4 && left != 5) return multiplyColumns<4>(block, column);
    if (left == 3) return multiplyColumns<3>(block, column);
    return left >= 2 ? multiplyColumns<2>(block, column) : multiplyColumns<1>(block, column);
  };
  // The columns are grouped alike in both directions, so that they are rounded alike.
  const std::int64_t turned = block.backwards && fitsFour ? std::max(vectors - 2, wide) / 4 * 4 : 0;
  for (std::int64_t vector = turned; vector < vectors;) vector += multiplyFrom(vector);
  for (std::int64_t vector = turned; vector > 0;) multiplyFrom(vector -= vector > wide ? 4 : widest);
}

/// A square of `lanes` columns, each `step` from the last, becomes as many rows of a panel.
HWY_INLINE void transposeSquare(const float* source, std::int64_t step, float* target) {
  Vector vectors[lanes];
  LAMINA_UNROLLED
  for (int at = 0; at < lanes; ++at) vectors[at] = load(source + at * step);
#if HWY_TARGET != HWY_SCALAR
  // Each round moves one bit of an element's lane into its vector's number, and one the other way.
  LAMINA_UNROLLED
  for (int bit = 1; bit < lanes; bit *= 2) {
    Vector dealt[lanes];
    LAMINA_UNROLLED
    for (int at = 0; at < lanes / 2; ++at) {
      dealt[at] = hn::ConcatEven(Floats(), vectors[2 * at + 1], vectors[2 * at]);
      dealt[at + lanes / 2] = hn::ConcatOdd(Floats(), vectors[2 * at + 1], vectors[2 * at]);
    }
    LAMINA_UNROLLED
    for (int at = 0; at < lanes; ++at) vectors[at] = dealt[at];
  }
#endif
  LAMINA_UNROLLED
  for (int at = 0; at < lanes; ++at) store(vectors[at], target + at * panelWidth);
}

/// Fills the first `count` columns of a panel from a matrix with any steps.
void gatherPanel(const PanelRows& rows, const float* source, std::int64_t count, float* target) {
  const std::int64_t squareRows = rows.rowStep == 1 ? rows.rows / lanes * lanes : 0;
  const std::int64_t squareColumns = count / lanes * lanes;
  for (std::int64_t lane = 0; lane < squareColumns; lane += lanes) {
    for (std::int64_t row = 0; row < squareRows; row += lanes) {
      transposeSquare(source + lane * rows.columnStep + row, rows.columnStep, target + row * panelWidth + lane);
    }
  }
  for (std::int64_t lane = 0; lane < count; ++lane) {
    for (std::int64_t row = lane < squareColumns ? squareRows : 0; row < rows.rows; ++row) {
      target[row * panelWidth + lane] = source[row * rows.rowStep + lane * rows.columnStep];
    }
  }
}

void pack(const PanelRows& rows) {
  for (std::int64_t column = 0; column < rows.columns; column += panelWidth) {
    const float* source = rows.source + column * rows.columnStep;
    float* target = rows.target + column / panelWidth * rows.panelSize;
    const std::int64_t count = std::min(panelWidth, rows.columns - column);
    if (count < panelWidth) std::fill_n(target, rows.rows * panelWidth, 0.0F);
    if (rows.columnStep == 1 && count == panelWidth) {
      for (std::int64_t row = 0; row < rows.rows; ++row) {
        LAMINA_UNROLLED
        for (std::int64_t lane = 0; lane < panelWidth; lane += lanes) {
          store(load(source + row * rows.rowStep + lane), target + row * panelWidth + lane);
        }
      }
    } else {
      gatherPanel(rows, source, count, target);
    }
    for (std::int64_t lane = 0; rows.scale != nullptr && lane < count; lane += lanes) {
      const Vector factors = loadFirst(rows.scale + column + lane, count - lane);
      for (std::int64_t at = lane; at < rows.rows * panelWidth; at += panelWidth) {
        store(hn::Mul(load(target + at), factors), target + at);
      }
    }
  }
}

Products productRoutines() { return {panelWidth, multiply, pack}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(productRoutines);
Products products() { return HWY_DYNAMIC_DISPATCH(productRoutines)(); }

}  // namespace lamina::detail::simd
#endif
