#include "backends/cpu/native.hpp"

namespace lamina::detail::cpu {

std::optional<native::Op> native::of(const detail::Op& op) {
  if (const auto* made = std::get_if<op::Native>(&op)) return std::any_cast<const Op&>(made->op);
  if (const auto* matmul = std::get_if<op::MatMul>(&op)) return MatMul{.narrowing = matmul->narrowing};
  if (const auto* conv = std::get_if<op::Conv>(&op))
    return Conv{.window = conv->window, .isGradient = conv->isGradient, .narrowing = conv->narrowing};
  if (const auto* transposed = std::get_if<op::ConvTranspose>(&op))
    return ConvTranspose{.window = transposed->window, .narrowing = transposed->narrowing};
  return std::nullopt;
}

}  // namespace lamina::detail::cpu
