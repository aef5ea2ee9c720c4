#pragma once

#include "backends/cpu/product/packing.hpp"
#include "backends/cpu/product/scheme.hpp"

namespace lamina::detail::cpu {

/// Constant weights in panels of words, each of which holds several depths of a column. Plans share them.
class NarrowWeights {
 public:
  /// A segment of each matrix is made of pixels of `channels` depths, which are padded to whole words.
  NarrowWeights(std::vector<WeightMatrix> matrices, std::int64_t channels, const Scheme& scheme, const Tensor& weights,
                const std::optional<Tensor>& scale);

  /// Gives the block its weights from `column` of a matrix on, which is the start of a panel.
  void lendTo(simd::ProductBlock& block, std::size_t matrix, std::int64_t column) const {
    const Place& place = places_[matrix];
    block.scales = packed_.get() + place.start + column;
    block.shifts = block.scales + place.columns;
    block.panels = packed_.get() + place.start + 2 * place.columns + column * place.rows;
  }

 private:
  /// Of a matrix' scales, which its shifts and then its panels follow.
  struct Place {
    std::int64_t start;
    std::int64_t columns;  ///< In whole panels
    std::int64_t rows;     ///< Of words
  };

  std::vector<Place> places_;
  std::shared_ptr<const float> packed_;
};

/// Turns one panel of floats, with an even number of rows, into words of bfloat16.
void halvePanel(std::span<const float> panel, std::int64_t width, float* words);

/// The nearest bfloat16, in the upper half of a word.
std::uint32_t roundToBFloat16(float value);

}  // namespace lamina::detail::cpu
