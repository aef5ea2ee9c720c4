#pragma once

#include "backends/cpu/product/geometry.hpp"
#include "backends/cpu/simd/routines.hpp"

namespace lamina::detail::cpu {

/// Of a product or a convolution.
inline constexpr int weightsOperand = 1;

/// Splits an op's epilogue into what vector code does before it stores a sum, and what is done just after, in cache.
class Epilogue {
 public:
  explicit Epilogue(const native::Epilogue& epilogue) : hasBias_(epilogue.hasBias), activation_(epilogue.activation) {
    if (epilogue.hasResidual) residualOperand_ = biasOperand + (hasBias_ ? 1 : 0);
    if (activation_ && activation_->kind == op::Unary::Kind::Clip) std::swap(clip_, activation_);
  }

  std::optional<int> residualOperand() const { return residualOperand_; }

  /// For results that are written from element `offset` of the output on, which is in channel `channel`.
  simd::Destination destination(const Launch& launch, std::int64_t offset, std::int64_t channel) const {
    simd::Destination destination{launch.result() + offset};
    if (hasBias_) destination.bias = launch.operand(biasOperand) + channel;
    if (residualOperand_) destination.residual = launch.operand(*residualOperand_) + offset;
    if (clip_) destination.clip = &*clip_;
    return destination;
  }

  /// Whether there is any activation but a clip, which `activate` applies.
  bool activatesLater() const { return activation_.has_value(); }

  void activate(float* results, std::int64_t count) const {
    if (activation_) map_(*activation_, results, results, count);
  }

 private:
  static constexpr int biasOperand = 2;

  bool hasBias_;
  std::optional<int> residualOperand_;
  std::optional<op::Unary> activation_;
  std::optional<op::Unary> clip_;
  decltype(simd::Elementwise::map) map_ = simd::elementwise().map;
};

}  // namespace lamina::detail::cpu
