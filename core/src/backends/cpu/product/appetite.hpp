// Which encodings the kernels of products and windows take and give.
#pragma once

#include "backends/cpu/kernel.hpp"

#include <optional>
#include <vector>

namespace lamina::detail::cpu {

struct Appetite {
  /// For each operand, the one that it should have, or nothing if any will do. Those not listed must be plain.
  std::vector<std::optional<Encoding>> operands{};
  bool encodesResult = false;
  bool isNarrow = false;  ///< Its result is no more precise than bfloat16 anyway
};

Appetite appetiteOf(const native::MatMul& op, const Signature& signature);
Appetite appetiteOf(const native::Conv& op, const Signature& signature);
Appetite appetiteOf(const native::ConvTranspose& op, const Signature& signature);
Appetite appetiteOf(const op::Pool& op, const Signature& signature);
Appetite appetiteOf(const native::Chain& op, const Signature& signature);

/// Each link's, with the encodings of the chain's own operands and result, and those that pass between the links.
std::vector<Signature> signaturesOfLinks(const native::Chain& op, const Signature& signature);

}  // namespace lamina::detail::cpu
