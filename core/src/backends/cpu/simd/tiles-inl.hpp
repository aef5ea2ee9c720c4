// The inner loops of a product, in any arithmetic.
#if defined(LAMINA_SIMD_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMINA_SIMD_TILES_INL
#undef LAMINA_SIMD_TILES_INL
#else
#define LAMINA_SIMD_TILES_INL
#endif

#include "backends/cpu/prefetch.hpp"
#include "backends/cpu/simd/delivery-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {

/// A method says how a word of input, in every lane, and a vector of weights add to a vector of sums. Whatever they
/// hold, all three travel as floats.
struct FloatMethod {
  static constexpr int inputsPerWord = 1;  ///< How many words of input meet one of weights
  static constexpr bool isScaled = false;

  static HWY_INLINE Vector weightsAt(Vector words, int /*input*/) { return words; }
  static HWY_INLINE Vector mulAdd(Vector input, Vector weights, Vector sums) {
    return hn::MulAdd(input, weights, sums);
  }
  static HWY_INLINE Vector toFloats(Vector sums) { return sums; }
};

// The sums take three quarters of the registers, and their factors the rest. Eight keep the multipliers busy.
inline constexpr int mostSums = registerCount * 3 / 4;
inline constexpr int enoughSums = 8;
inline constexpr int mostRows = 6;  // each has its address in a register

template <int Vectors>
inline constexpr int tallest = std::min(mostRows, mostSums / Vectors);

/// For each two rows of a panel: enough that two tiles reach every cache line.
template <int Vectors>
inline constexpr int prefetches = std::max<int>(1, Vectors* lanes / 16);

/// A deep panel outgrows the first cache. With AVX2 a row of it is one cache line, worth fetching this many rows ahead.
inline constexpr int panelLead = HWY_TARGET == HWY_AVX2 ? 12 : 0;

/// Some adjacent pixels of a block, times some vectors of columns.
struct Tile {
  int firstPixel;
  std::int64_t firstColumn;
  const float* panel;
  std::int64_t panelSize;
  // The tiles of a panel each fetch a share of the next, so that its first tile does not wait for main memory.
  std::int64_t ahead;  ///< In bytes from the panel
  std::int64_t aheadStep;
  // The same for what is upcoming.
  std::int64_t fetched = 0;
  std::int64_t fetchStep = 0;
};

/// Fetches what the same tile of the next block will read and write.
template <int Rows, int Vectors>
HWY_INLINE void fetchAhead(const ProductBlock& block, const Tile& tile) {
  const Destination& to = block.destination;
  for (int row = tile.firstPixel; block.outputLead != 0 && row < tile.firstPixel + Rows; ++row) {
    const std::int64_t at = block.pixels.outputOffsets[row] + tile.firstColumn + block.outputLead;
    cpu::prefetch(to.output, at * to.encoding.bytes(), Vectors * lanes * to.encoding.bytes());
    if (to.residual == nullptr || to.residual == to.output) continue;
    cpu::prefetch(to.residual, at * to.residualEncoding.bytes(), Vectors * lanes * to.residualEncoding.bytes());
  }
  if (block.inputLead == 0 || tile.firstColumn > 0) return;
  // The last segment is the one that no block has read yet. The CPU follows a long one by itself.
  for (int row = tile.firstPixel; row < tile.firstPixel + Rows; ++row) {
    const std::int64_t at = block.pixels.inputOffsets[row] + block.pixels.taps.back() + block.inputLead;
    cpu::prefetch(block.pixels.input, at * 4, std::min<std::int64_t>(block.segmentLength, 256) * 4);
  }
}

/// Adds the products of one row of the weights with the inputs of each row that it meets.
template <class Method, int Rows, int Vectors>
HWY_INLINE void accumulate(Vector (&sums)[Rows][Vectors], const float* const (&inputs)[Rows], std::int64_t depth,
                           const float* weights, std::int64_t panelSize) {
  LAMINA_UNROLLED
  for (int input = 0; input < Method::inputsPerWord; ++input) {
    // The shorter side is held in registers while the longer goes past.
    LAMINA_UNROLLED
    for (int index = 0; index < Rows * Vectors; ++index) {
      const int row = Rows >= Vectors ? index / Vectors : index % Rows;
      const int vector = Rows >= Vectors ? index % Vectors : index / Rows;
      const Vector words = load(weights + vector / panelVectors * panelSize + vector % panelVectors * lanes);
      sums[row][vector] =
          Method::mulAdd(splat(inputs[row][depth + input]), Method::weightsAt(words, input), sums[row][vector]);
    }
  }
}

template <class Method, int Rows, int Vectors>
HWY_INLINE void deliverTile(Vector (&sums)[Rows][Vectors], const ProductBlock& block, const Tile& tile) {
  LAMINA_UNROLLED
  for (int index = 0; Method::isScaled && index < Rows * Vectors; ++index) {
    const std::int64_t column = tile.firstColumn + index / Rows * lanes;
    Vector& sum = sums[index % Rows][index / Rows];
    sum = hn::MulAdd(sum, load(block.scales + column), load(block.shifts + column));
  }
  const std::int64_t columns = std::min(Vectors * lanes, block.pixels.channels - tile.firstColumn);
  const std::int64_t* const offsets = block.pixels.outputOffsets + tile.firstPixel;
  // The short tiles of narrow products are too few to repay code of their own.
  if constexpr (std::same_as<Method, FloatMethod> || Rows == tallest<Vectors>) {
    if (columns == Vectors * lanes && block.destination.isPlain()) {
      return deliver<false>(Floats(), sums, Rows, block.destination, tile.firstColumn,
                            [=](int row) { return offsets[row]; });
    }
  }
  HWY_ALIGN std::array<float, std::size_t{Rows} * Vectors * lanes> spilled;
  LAMINA_UNROLLED
  for (int index = 0; index < Rows * Vectors; ++index) {
    store(sums[index / Vectors][index % Vectors], spilled.data() + index * lanes);
  }
  finish({spilled.data(), Rows, Vectors * lanes, tile.firstColumn, columns, offsets}, block.destination);
}

template <class Method, int Rows, int Vectors>
HWY_INLINE void multiplyTile(const ProductBlock& block, Tile& tile) {
  // A tile with too few sums keeps several sets of them, which take turns.
  constexpr int sets = std::max(1, enoughSums / (Rows * Vectors));
  constexpr int stride = std::max(sets, 2);
  constexpr std::int64_t step = Method::inputsPerWord;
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
  if constexpr (Rows > 3) fetchAhead<Rows, Vectors>(block, tile);
  if constexpr (std::same_as<Method, FloatMethod>) {
    if (block.segmentLength == 1) {
      const float* const upcoming = tile.fetchStep != 0 ? block.upcoming.base : panel;
      const std::int64_t fetchStep = tile.fetchStep;
      std::int64_t fetched = std::exchange(tile.fetched, tile.fetched + fetchStep * std::ssize(pixels.taps));
      for (const std::int64_t depth : pixels.taps) {
        cpu::prefetch(upcoming, fetched += fetchStep);
        accumulate<Method>(sums[0], inputs, depth, std::exchange(weights, weights + panelWidth), tile.panelSize);
      }
    }
  }
  const bool isDone = std::same_as<Method, FloatMethod> && block.segmentLength == 1;
  for (std::int64_t depth : pixels.taps.first(isDone ? 0 : pixels.taps.size())) {
    const std::int64_t end = depth + block.segmentLength;
    for (; depth < end - (stride - 1) * step; depth += stride * step, weights += stride * panelWidth) {
      LAMINA_UNROLLED
      for (int turn = 0; Rows > 3 && turn < prefetches<Vectors>; ++turn) cpu::prefetch(panel, ahead += aheadStep);
      LAMINA_UNROLLED
      for (int turn = 0; turn < stride; ++turn) {
        if constexpr (Rows > 3 && panelLead > 0) cpu::prefetch(weights, (turn + panelLead) * panelWidth * 4);
        accumulate<Method>(sums[turn % sets], inputs, depth + turn * step, weights + turn * panelWidth, tile.panelSize);
      }
    }
    for (; depth < end; depth += step, weights += panelWidth)
      accumulate<Method>(sums[0], inputs, depth, weights, tile.panelSize);
  }
  tile.ahead = ahead;
  LAMINA_UNROLLED
  for (int index = 0; index < sets * Rows * Vectors; ++index) {
    const Vector sum = Method::toFloats(sums[index / Vectors / Rows][index / Vectors % Rows][index % Vectors]);
    Vector& total = sums[0][index / Vectors % Rows][index % Vectors];
    total = index < Rows * Vectors ? sum : hn::Add(total, sum);
  }
  deliverTile<Method>(sums[0], block, tile);
}

/// Does `count` tiles, and leaves `tile` at the next.
template <class Method, int Rows, int Vectors>
HWY_FLATTEN HWY_NOINLINE void multiplyTiles(const ProductBlock& block, Tile& tile, int count) {
  for (; count > 0; --count, tile.firstPixel += Rows) multiplyTile<Method, Rows, Vectors>(block, tile);
}

template <class Method, int Rows, int Vectors>
HWY_INLINE void multiplyUpTo(int rows, const ProductBlock& block, Tile& tile) {
  if (rows == Rows) return multiplyTiles<Method, Rows, Vectors>(block, tile, 1);
  if constexpr (Rows > 1) multiplyUpTo<Method, Rows - 1, Vectors>(rows, block, tile);
}

/// Multiplies all the pixels by `Vectors` vectors of columns.
template <class Method, int Vectors>
HWY_INLINE int multiplyColumns(const ProductBlock& block, std::int64_t column) {
  constexpr int rows = tallest<Vectors>;
  const int count = block.pixels.count;
  const std::int64_t depth = std::ssize(block.pixels.taps) * block.segmentLength / Method::inputsPerWord;
  const std::int64_t panelSize = panelWidth * depth;
  const float* panel = block.panels + column * depth;
  constexpr std::int64_t rowBytes = Vectors * lanes * sizeof(float);
  Tile tile{0, column, panel, panelSize, rowBytes * depth, 0};
  if (count > 3) tile.aheadStep = 2 * rowBytes / prefetches<Vectors> / ((count + rows - 1) / rows) + 1;
  if (block.upcoming.count > 0 && column == 0) {
    tile.fetched = block.upcoming.first * 4;
    tile.fetchStep =
        std::min(cpu::cacheLineBytes, block.upcoming.count * 4 / (depth * ((count + rows - 1) / rows)) + 1);
  }
  // Where the rows do not fill whole tiles, the last two tiles share what is left, since a short one is slow.
  const int whole = count / rows - (count % rows != 0 ? 1 : 0);
  if (whole > 0) multiplyTiles<Method, rows, Vectors>(block, tile, whole);
  if (const int left = count - tile.firstPixel; left > rows) multiplyUpTo<Method, rows, Vectors>(left / 2, block, tile);
  if (tile.firstPixel < count) multiplyUpTo<Method, rows, Vectors>(count - tile.firstPixel, block, tile);
  return Vectors;
}

template <class Method>
void multiply(const ProductBlock& block) {
  const std::int64_t vectors = (block.pixels.channels + lanes - 1) / lanes;
  // Few rows make up for it with more columns, and an odd vector at the end joins the panel before it.
  const bool fitsFour = std::min(block.pixels.count, mostRows) * 4 <= mostSums;
  // One row is bound by its weights. Deep ones come from main memory, which delivers more through more streams.
  constexpr int widest = registerCount / 2;
  const bool streams =
      block.pixels.count == 1 && block.segmentLength >= 1024 / (std::same_as<Method, FloatMethod> ? 1 : 4);
  const std::int64_t wide = streams ? vectors / widest * widest : 0;
  const auto multiplyFrom = [&](std::int64_t vector) HWY_ATTR {
    const std::int64_t left = vectors - vector;
    const std::int64_t column = vector * lanes;
    if (vector < wide) return multiplyColumns<Method, widest>(block, column);
    if (fitsFour && left >= 4 && left != 5) return multiplyColumns<Method, 4>(block, column);
    if (left == 3) return multiplyColumns<Method, 3>(block, column);
    return left >= 2 ? multiplyColumns<Method, 2>(block, column) : multiplyColumns<Method, 1>(block, column);
  };
  // The columns are grouped alike in both directions, so that they are rounded alike.
  const std::int64_t turned = block.backwards && fitsFour ? std::max(vectors - 2, wide) / 4 * 4 : 0;
  for (std::int64_t vector = turned; vector < vectors;) vector += multiplyFrom(vector);
  for (std::int64_t vector = turned; vector > 0;) multiplyFrom(vector -= vector > wide ? 4 : widest);
}

}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
