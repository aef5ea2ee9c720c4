#pragma once

#include "backends/cpu/encoding.hpp"
#include "backends/cpu/native.hpp"
#include "passes/optimize.hpp"
#include "passes/rewrite.hpp"

namespace lamina::detail::cpu {

std::span<const Pass> passesInOrder();

/// Has a matrix product read transposed weights in place, before folding would make a copy of them.
Replacement transposeWeightsInPlace(Rewriter& rewriter, const Node& node);

/// Moves the product that makes a loop's sequence into its body, if each step alone has rows enough to run it at full
/// speed. The sequence then never leaves the cache.
Replacement sinkProjections(Rewriter& rewriter, const Node& node);

/// Moves a scale, a bias, a residual add and an activation into the product before them. BatchNormalization at
/// inference is a scale and a bias.
Replacement fuseEpilogue(Rewriter& rewriter, const Node& node);

/// Where a 1×1 convolution reads an image times a gate for each channel, as after squeeze-and-excite, multiplies the
/// gates into its few weights instead.
Replacement gateWeights(Rewriter& rewriter, const Node& node);

/// Where a convolution's result is only read by 1×1 convolutions with one stride, has it compute just those pixels.
Graph hoistStrides(const Graph& graph);

/// Sums the outer products of many rows where they lie, as a convolution's kernel gradient does.
Replacement sumOuterProductsInPlace(Rewriter& rewriter, const Node& node);

/// Packs, once before a loop, the matrices that change from run to run but not from step to step.
Replacement packBeforeLoops(Rewriter& rewriter, const Node& node);

/// Resamples two adjacent axes in one pass.
Replacement joinResizes(Rewriter& rewriter, const Node& node);

/// Joins convolutions and pools into chains, where what passes between them would not stay in cache.
Replacement chainWindows(Rewriter& rewriter, const Node& node);

/// Drops the transposes and slices that move nothing, and has matrix products read transposed operands in place.
Replacement avoidCopies(Rewriter& rewriter, const Node& node);

/// Moves a formula into the one reduction that reads it.
Replacement fuseReduction(Rewriter& rewriter, const Node& node);

/// After the passes: for each node, the encoding that its readers want, if they agree and its kernel can write it.
std::vector<Encoding> chooseEncodings(const Graph& graph);

}  // namespace lamina::detail::cpu
