#pragma once

#include "cpu/geometry.hpp"
#include "cpu/simd/routines.hpp"

namespace lamina::detail::cpu {

/// Splits an op's epilogue into what vector code does before it stores a sum, and what is done just after, in cache.
class Epilogue {
 public:
  explicit Epilogue(const op::Epilogue& epilogue)
      : hasBias_(epilogue.hasBias), hasResidual_(epilogue.hasResidual), activation_(epilogue.activation) {
    if (activation_ && activation_->kind == op::Unary::Kind::Clip) std::swap(clip_, activation_);
  }

  /// For results that are written from element `offset` of the output on, which is in channel `channel`.
  simd::Destination destination(const Launch& launch, std::int64_t offset, std::int64_t channel) const {
    simd::Destination destination{launch.result() + offset};
    if (hasBias_) destination.bias = launch.operand(2) + channel;
    if (hasResidual_) destination.residual = launch.operand(hasBias_ ? 3 : 2) + offset;
    if (clip_) destination.clip = &*clip_;
    return destination;
  }

  /// Applies any activation but a clip to `pixels` runs of `channels` results.
  void activate(float* output, const PixelGrid::Offsets& offsets, int pixels, std::int64_t channels) const {
    if (!activation_) return;
    for (int first = 0, last = 1; first < pixels; first = last++) {
      while (last < pixels && offsets.output[last] == offsets.output[last - 1] + channels) ++last;
      float* run = output + offsets.output[first];
      map_(*activation_, run, run, (last - first) * channels);
    }
  }

 private:
  bool hasBias_;
  bool hasResidual_;
  std::optional<op::Unary> activation_;
  std::optional<op::Unary> clip_;
  decltype(simd::Elementwise::map) map_ = simd::elementwise().map;
};

}  // namespace lamina::detail::cpu
