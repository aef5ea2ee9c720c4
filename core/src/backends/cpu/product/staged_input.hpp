#pragma once

#include "backends/cpu/product/scheme.hpp"

namespace lamina::detail::cpu {

/// A kernel's first operand as its inner loops need it: in their encoding, in whole words for each pixel, and with
/// zeros around its spatial axes so that they check no bound. If it is not so already, a copy is made at the start of
/// the scratch memory.
class StagedInput {
 public:
  explicit StagedInput(const Shape& input, const op::Window& window = {}, const Scheme& scheme = {},
                       const Encoding& stored = {});

  const Scheme& scheme() const { return scheme_; }
  /// Of the operand.
  std::int64_t channels() const { return channels_; }
  // These count words.
  std::int64_t pixelSize() const { return pixelSize_; }
  const Strides& strides() const { return strides_; }

  std::int64_t scratchBytes() const { return scratchBytes_; }

  const float* read(const Launch& launch) const { return scratchBytes_ == 0 ? launch.operand(0) : stage(launch); }

 private:
  struct Axis {
    std::int64_t size;
    Margin margin{};

    std::int64_t paddedSize() const { return size + margin.before + margin.after; }
  };

  const float* stage(const Launch& launch) const;
  void stageLine(const void* source, std::int64_t line, std::int64_t first, std::int64_t last, std::byte* target) const;
  void stagePixels(const void* source, std::int64_t pixels, std::byte* target) const;
  std::byte* fillWithZeros(std::byte* target, std::int64_t pixels) const;

  simd::Convert convert_ = simd::conversion();
  Scheme scheme_;
  Encoding stored_;
  std::int64_t channels_;
  std::int64_t pixelSize_;
  Strides strides_{};
  std::vector<Axis> axes_;  // of the pixels, the last of which is a line
  std::int64_t lines_ = 1;
  std::int64_t scratchBytes_ = 0;
};

}  // namespace lamina::detail::cpu
