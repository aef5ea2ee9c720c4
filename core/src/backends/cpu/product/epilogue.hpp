#pragma once

#include "backends/cpu/product/geometry.hpp"
#include "backends/cpu/simd/routines.hpp"

namespace lamina::detail::cpu {

/// Of a product or a convolution.
inline constexpr int weightsOperand = 1;

/// Splits an op's epilogue into what vector code does before it stores a sum, and what is done just after, in cache.
class Epilogue {
 public:
  Epilogue(const native::Epilogue& epilogue, const Signature& signature)
      : hasBias_(epilogue.hasBias), activation_(epilogue.activation), encoding_(signature.resultEncoding) {
    if (epilogue.hasResidual) {
      residualOperand_ = biasOperand + (hasBias_ ? 1 : 0);
      residualEncoding_ = signature.encodingOf(*residualOperand_);
    }
    if (activation_ && activation_->kind == op::Unary::Kind::Clip) std::swap(clip_, activation_);
  }

  /// The residual, if the result is as wide and so can take its place.
  std::vector<int> overwritableOperands() const {
    return residualOperand_ && residualEncoding_.kind == encoding_.kind ? std::vector{*residualOperand_}
                                                                        : std::vector<int>();
  }

  /// For results that are written from element `offset` of the output on, which is in channel `channel`.
  simd::Destination destination(const Launch& launch, std::int64_t offset, std::int64_t channel) const {
    simd::Destination destination{
        .output = encoding_.at(launch.output, offset), .encoding = encoding_, .residualEncoding = residualEncoding_};
    if (hasBias_) destination.bias = launch.operand(biasOperand) + channel;
    if (residualOperand_) destination.residual = residualEncoding_.at(launch.operands[*residualOperand_], offset);
    if (clip_) destination.clip = &*clip_;
    if (activation_ && !encoding_.isPlain()) destination.activation = &*activation_;
    return destination;
  }

  /// Whether there is an activation left for `activate` to apply.
  bool activatesLater() const { return activation_ && encoding_.isPlain(); }

  /// To `count` results, from element `first` of a destination on.
  void activate(void* output, std::int64_t first, std::int64_t count) const {
    if (activatesLater())
      map_(*activation_, static_cast<float*>(output) + first, static_cast<float*>(output) + first, count);
  }

  /// To the `columns` of the pixels at some offsets.
  void activatePixels(void* output, std::span<const std::int64_t> offsets, std::int64_t columns) const {
    for (std::int64_t first = 0, last = 1; activatesLater() && first < std::ssize(offsets); first = last++) {
      while (last < std::ssize(offsets) && offsets[last] == offsets[last - 1] + columns) ++last;
      activate(output, offsets[first], (last - first) * columns);
    }
  }

 private:
  static constexpr int biasOperand = 2;

  bool hasBias_;
  std::optional<int> residualOperand_;
  std::optional<op::Unary> activation_;
  std::optional<op::Unary> clip_;
  Encoding encoding_;
  Encoding residualEncoding_;
  decltype(simd::Elementwise::map) map_ = simd::elementwise().map;
};

}  // namespace lamina::detail::cpu
