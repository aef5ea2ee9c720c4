#pragma once

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/simd/routines.hpp"

namespace lamina::detail::cpu {

/// How a product multiplies, and so how it takes its input.
struct Scheme {
  simd::Arithmetic arithmetic = simd::Arithmetic::Float32;
  Encoding input{};

  bool isPlain() const { return arithmetic == simd::Arithmetic::Float32; }
  /// How many depths a word of weights holds. The input's channels are padded to a multiple of it.
  std::int64_t depthsPerWord() const;
  /// Roughly, against floats.
  double speed() const;
  /// For profiles, or empty for floats.
  std::string_view name() const;
};

// The narrowest that the op allows, that the CPU has and that pays. It does not depend on the number of samples.
Scheme schemeOf(const native::MatMul& op, const Signature& signature);
Scheme schemeOf(const native::Conv& op, const Signature& signature);
Scheme schemeOf(const native::ConvTranspose& op, const Signature& signature);

}  // namespace lamina::detail::cpu
