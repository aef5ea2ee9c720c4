// The inner loops, compiled once for each instruction set. Each getter returns those for the best that the CPU has.
#pragma once

#include "graph/op.hpp"

#include <cstdint>
#include <span>

namespace lamina::detail::simd {

struct ZipOperand {
  const float* data;
  std::int64_t rowStep;
  bool repeats;  ///< One value stands for each whole row
};

struct Zip {
  ZipOperand left;
  ZipOperand right;
  float* result;  ///< May be an operand too
  std::int64_t resultRowStep;
  std::int64_t rows;
  std::int64_t columns;
};

constexpr bool canZip(op::Binary::Kind kind) { return kind <= op::Binary::Kind::Minimum; }

struct Elementwise {
  /// `target` may be `source`.
  void (*map)(const op::Unary& function, const float* source, float* target, std::int64_t count);
  void (*zip)(op::Binary::Kind kind, const Zip& zip);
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
  float* output;
  const float* bias = nullptr;
  const float* residual = nullptr;  ///< Laid out as the output is
  const op::Unary* clip = nullptr;
};

struct ProductBlock {
  Pixels pixels;
  std::int64_t segmentLength;  ///< How many adjacent inputs are read at each tap
  const float* panels;
  Destination destination;
};

struct Products {
  int panelWidth;
  void (*multiply)(const ProductBlock& block);
};

struct Windows {
  /// `weights` has a row of channels for each tap. `scale`, if not null, multiplies each channel's sum.
  void (*depthwise)(const Pixels& pixels, const float* weights, const float* scale, const Destination& destination);
  void (*maximum)(const Pixels& pixels, float* output);
  /// Adds each cotangent to the `gradient`, which is laid out as the input is, at the first tap that has the maximum.
  void (*routeToMaxima)(const Pixels& pixels, const float* maxima, const float* cotangents, float* gradient);
  void (*average)(const Pixels& pixels, const float* divisors, float* output);
  /// The sum of the rows of `count` elements at `taps`, each times its weight.
  void (*blend)(const float* input, std::span<const std::int64_t> taps, const float* weights, float* output,
                std::int64_t count);
};

Elementwise elementwise();
Products products();
Windows windows();

}  // namespace lamina::detail::simd
