// The inner loops, compiled once for each instruction set. Each getter returns those for the best that the CPU has.
#pragma once

#include "backends/cpu/encoding.hpp"
#include "core/op.hpp"

#include <cstdint>
#include <span>

namespace lamina::detail::simd {

using cpu::Encoding;

/// Each may write over one of its sources. Booleans are 0 and 1.
struct Elementwise {
  void (*map)(const op::Unary& function, const float* source, float* target, std::int64_t count);
  /// For the kinds that are cheap.
  void (*zip)(op::Binary::Kind kind, const float* left, const float* right, float* target, std::int64_t count);
  void (*compare)(op::Compare::Kind kind, const float* left, const float* right, float* target, std::int64_t count);
  void (*select)(const float* condition, const float* ifTrue, const float* ifFalse, float* target, std::int64_t count);
};

/// A `step` is Add, Multiply, Maximum or Minimum.
struct Reductions {
  float (*along)(op::Binary::Kind step, const float* source, std::int64_t count);
  /// Combines `rows` rows, which are `stride` apart, into one.
  void (*across)(op::Binary::Kind step, const float* source, std::int64_t rows, std::int64_t stride,
                 std::int64_t columns, float* target);
  /// In place too, unless it gives the logarithm.
  void (*softmax)(const float* source, float* target, std::int64_t count, bool logarithm);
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

/// The whole numbers [first, last).
struct Interval {
  int first;
  int last;
};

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
  void (*transformInput)(const float* image, const float* zeros, const Patch& patch, float* target,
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

struct Windows {
  void (*depthwise)(const Line& line);
  void (*maximum)(const Line& line);
  void (*average)(const Line& line);
  /// Adds each cotangent to the `gradient`, which is laid out as the input is, at the first tap that has the maximum.
  void (*routeToMaxima)(const Pixels& pixels, const float* maxima, const float* cotangents, float* gradient);
  /// For each tap, adds the products of the inputs there and the cotangents to a row of `sums`, channel by channel.
  void (*correlate)(const Pixels& pixels, const float* cotangents, float* sums, std::int64_t rowStep);
  /// The sum of the rows of `count` elements at `taps`, each times its weight.
  void (*blend)(const float* input, std::span<const std::int64_t> taps, const float* weights, float* output,
                std::int64_t count);
};

Elementwise elementwise();
Reductions reductions();
Products products();
/// Null if the CPU has no instructions for it. Nothing is encoded as bfloat16 unless it has those for its products.
Multiply narrowProducts(Arithmetic arithmetic);
Convert conversion();
/// For output tiles of 2×2 or 4×4.
Winograd winograd(int tileSize);
Windows windows();

}  // namespace lamina::detail::simd
