// The inner loops, compiled once for each instruction set. Each getter returns those for the best that the CPU has.
#pragma once

#include "backends/cpu/encoding.hpp"
#include "core/op.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace lamina::detail::simd {

using cpu::Encoding;

/// A formula for a machine with one accumulator, which is a stretch of elements in registers. Booleans are 0 and 1.
struct Instruction {
  enum class Code : std::uint8_t {
    Load,
    Store,
    // Of the accumulator and the slot, in the order of the kinds of op::Binary and then of op::Compare.
    Add,
    Subtract,
    Multiply,
    Divide,
    Maximum,
    Minimum,
    Equal,
    Less,
    LessEqual,
    Select,  ///< The slot where the accumulator holds, and otherwise the other slot
    Map
  };

  Code code{};
  int slot = 0;
  int otherSlot = 0;
  op::Unary function{};
};

/// Where a value of a formula is.
struct Slot {
  /// A far stream comes from beyond the second cache.
  enum class Kind : std::uint8_t { Stream, FarStream, Scalar, Temporary };
  static constexpr std::int64_t temporaryLength = 128;  ///< The most that the accumulator holds

  const float* values;
  Kind kind;
};

/// Each may write over one of its sources.
struct Elementwise {
  void (*map)(const op::Unary& function, const float* source, float* target, std::int64_t count);
  void (*run)(std::span<const Instruction> program, const Slot* slots, float* target, std::int64_t count,
              bool isTargetFar);

  /// For a code of arithmetic.
  void zip(Instruction::Code code, const float* left, const float* right, float* target, std::int64_t count) const {
    const std::array<Slot, 2> slots{{{left, Slot::Kind::Stream}, {right, Slot::Kind::Stream}}};
    run(std::array<Instruction, 2>{{{Instruction::Code::Load, 0}, {code, 1}}}, slots.data(), target, count, false);
  }
};

/// A `step` is Add, Multiply, Maximum or Minimum.
struct Reductions {
  float (*along)(op::Binary::Kind step, const float* source, std::int64_t count);
  /// The same for each of several adjacent rows.
  void (*alongRows)(op::Binary::Kind step, const float* source, std::int64_t rows, std::int64_t count, float* target);
  /// Combines `rows` rows, which are `stride` apart, into one.
  void (*across)(op::Binary::Kind step, const float* source, std::int64_t rows, std::int64_t stride,
                 std::int64_t columns, float* target);
  /// In place too, unless it gives the logarithm.
  void (*softmax)(const float* source, float* target, std::int64_t count, bool logarithm);
  void (*divide)(float* values, std::int64_t count, float divisor);
  /// One row of an op::Normalization, whose weights may be null. Gives its mean and its variance.
  std::pair<float, float> (*normalize)(const op::Normalization& op, const float* source, const float* scale,
                                       const float* shift, float* target, std::int64_t count);
};

/// A block of output pixels, each of which reads from several places in the input.
struct Pixels {
  const float* input;
  const std::int64_t* inputOffsets;
  const std::int64_t* outputOffsets;
  int count;
  std::span<const std::int64_t> taps;  ///< From a pixel's input offset
  std::int64_t channels;               ///< Of the output
};

/// Where sums go, and what happens to them on the way. All but `output` may be null.
struct Destination {
  void* output;
  const float* bias = nullptr;
  const void* residual = nullptr;  ///< Laid out as the output is
  const op::Unary* clip = nullptr;
  Encoding encoding{};
  // Only a product takes these.
  Encoding residualEncoding{};
  const op::Unary* activation = nullptr;  ///< For an output that is not plain

  bool isPlain() const { return encoding.isPlain() && residualEncoding.isPlain(); }
  float* floats() const { return static_cast<float*>(output); }
};

/// What a product multiplies. Narrow weights are packed several depths to a 32-bit word, and so are narrow inputs,
/// whose offsets and lengths then count words.
enum class Arithmetic : std::uint8_t {
  Float32,
  HalfWeights,  ///< Floats by bfloat16
  ByteWeights,  ///< Floats by int8
  BFloat16,
  Int8,         ///< Unsigned inputs by signed weights
  Int8InPairs,  ///< The same, but the sizes of each two weights add up to at most 128, as their products meet in 16
                ///< bits
  Int8Signed,   ///< As Int8, but 128 is taken from each input first
};

/// Elements that are worth fetching. They need not exist.
struct Upcoming {
  const float* base = nullptr;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

struct ProductBlock {
  Pixels pixels;
  std::int64_t segmentLength;  ///< How many adjacent inputs are read at each tap
  const float* panels;
  Destination destination;
  bool backwards = false;  ///< A hint to take the last columns first
  // With int8 weights, each column's sums are scaled and then shifted by these, which are as wide as the panels.
  const float* scales = nullptr;
  const float* shifts = nullptr;
  // Where the operands do not fit in cache: how many elements after this block's input and output the next one's are.
  std::int64_t inputLead = 0;
  std::int64_t outputLead = 0;
  /// With segments of one element, memory that the next block will read.
  Upcoming upcoming{};
};

using Multiply = void (*)(const ProductBlock& block);

/// Changes the encoding of some elements.
using Convert = void (*)(const Encoding& from, const void* source, const Encoding& to, void* target,
                         std::int64_t count);

/// Rows of a matrix, on their way into panels.
struct PanelRows {
  const float* source;
  std::int64_t rows;
  std::int64_t rowStep;
  std::int64_t columns;
  std::int64_t columnStep;
  const float* scale;  ///< For each column, or null
  float* target;       ///< In the first panel
  std::int64_t panelSize;
};

struct Products {
  int panelWidth;
  Multiply multiply;
  void (*pack)(const PanelRows& rows);
};

/// Products with a side that is too short to fill a vector.
struct ThinProducts {
  static constexpr int mostColumns = 4;

  struct Dots {
    Pixels pixels;
    std::int64_t segmentLength;   ///< At least a vector
    const float* weights;         ///< All of one column, and then of the next
    Destination destination;      ///< Plain
    std::int64_t columnStep = 1;  ///< In the output
  };

  /// Pixels of at most half a vector, one after another, in and out.
  struct Mixing {
    const float* input;
    std::int64_t pixels;
    std::int64_t depth;
    std::int64_t columns;
    const float* weights;  ///< As for `Dots`
    Destination destination;
  };

  /// Adds to each of a few rows of `sums` the stretches of the input at `offsets`, each times its own factor.
  struct WeightedSums {
    const float* input;
    std::span<const std::int64_t> offsets;
    std::int64_t length;
    const float* factors;
    std::int64_t factorsPerOffset;  ///< The steps between them
    std::int64_t factorsPerRow;
    int rows;
    float* sums;
    std::int64_t rowStep;
  };

  int lanes;
  void (*dot)(const Dots& block);
  void (*mix)(const Mixing& block);
  void (*addWeighted)(const WeightedSums& block);
};

/// The whole numbers [first, last).
struct Interval {
  int first;
  int last;
};

/// Which of `count` positions, `step` apart from `start` on, are in [0, size).
inline Interval stepsInside(std::int64_t start, int step, int count, std::int64_t size) {
  const auto stepsBefore = [=](std::int64_t position) {
    return static_cast<int>(std::clamp<std::int64_t>((position - start + step - 1) / step, 0, count));
  };
  return {stepsBefore(0), stepsBefore(size)};
}

/// A square of pixels, some of which may lie outside their image.
struct Patch {
  std::int64_t origin;  ///< The offset that its first pixel would have
  std::int64_t rowStep;
  std::int64_t columnStep;
  std::int64_t channels;
  // The rows and the columns that are inside.
  Interval rows;
  Interval columns;
};

/// Winograd's transforms for a 3×3 kernel and one size of tile. There is a matrix for each place in the transformed
/// tile, and those are `matrixStep` apart.
struct Winograd {
  /// `rows` are those of the kernel's first tap, and the other taps' are `tapStep` apart.
  void (*transformKernel)(const PanelRows& rows, std::int64_t tapStep, std::int64_t matrixStep);
  /// `zeros` stands in for a pixel outside the image.
  void (*transformInput)(const float* image, const float* zeros, const Patch& patch, void* target,
                         std::int64_t matrixStep);
  void (*transformOutput)(const float* source, std::int64_t matrixStep, const Patch& patch,
                          const Destination& destination);
};

/// A run of output pixels along the last spatial axis, of an op that keeps the channels apart. No padding is read.
struct Line {
  /// The taps along one of the other axes that fall inside the input.
  struct Reach {
    std::int64_t count = 1;
    std::int64_t inputStep = 0;
    std::int64_t weightStep = 0;
  };

  const float* input;    ///< The first line of the input that the windows reach
  const float* weights;  ///< Of the taps on that line: a row of channels for each
  Reach planes;
  Reach rows;
  op::WindowAxis along;
  std::int64_t inputWidth;
  std::int64_t channels;
  std::int64_t first;
  std::int64_t last;
  Destination destination;  ///< Of the line's pixel 0
};

/// A line on the way back: its cotangents are added to the `gradient`, which is laid out as the input is.
struct BackLine {
  Line line;                ///< Only a max pool reads its input
  float* gradient;          ///< Where `line.input` is
  const float* cotangents;  ///< Of the line's pixel 0
  const float* maxima;      ///< The same, or null
};

/// How one axis is resampled: each place along it is a weighted sum of the taps from its own start to the next one's.
struct Resampling {
  std::span<const std::int64_t> starts;
  const std::int64_t* sources;  ///< In elements
  const float* weights;
  std::int64_t roomyPlaces;  ///< So many, from the first on, can read four elements at each of their taps
};

struct Windows {
  void (*depthwise)(const Line& line);
  void (*maximum)(const Line& line);
  void (*average)(const Line& line);
  /// A max pool's cotangent goes to the first tap that has the maximum.
  void (*spread)(const BackLine& back);
  /// For each tap, adds the products of the inputs there and the cotangents to a row of `sums`, channel by channel.
  void (*correlate)(const Pixels& pixels, const float* cotangents, float* sums, std::int64_t rowStep);
  /// Writes the `places`, each of `count` elements.
  void (*resample)(const Resampling& axis, const float* input, std::int64_t firstPlace, std::int64_t places,
                   float* output, std::int64_t count);
};

struct Copies {
  /// Element (row, column) of the source becomes (column, row) of the target.
  void (*transpose)(const float* source, std::int64_t sourceStep, std::int64_t rows, std::int64_t columns,
                    float* target, std::int64_t targetStep);
};

/// Transforms of real rows of an even length, with a row in each lane.
struct Fourier {
  struct Rows {
    std::int64_t length;
    std::span<const int> radices;  ///< Whose product is half the length
    const float* rotations;        ///< The two parts of exp(-2 pi i * step / length), for each step
    const float* input;
    std::int64_t count;  ///< At most `lanes`
    float* real;
    float* imaginary;
    float* scratch;  ///< For 2 * (length + 2) vectors
  };

  static constexpr int largestRadix = 61;

  int lanes;
  void (*transform)(const Rows& rows);
};

Elementwise elementwise();
Reductions reductions();
Products products();
/// Null if the CPU has no instructions for it. Nothing is encoded as bfloat16 unless it has those for its products.
Multiply narrowProducts(Arithmetic arithmetic);
Convert conversion();
/// For output tiles of 2×2 or 4×4. Those of 2×2 may have their inputs transformed to bfloat16.
Winograd winograd(int tileSize, bool isNarrow);
Windows windows();
ThinProducts thinProducts();
Copies copies();
Fourier fourier();

}  // namespace lamina::detail::simd
