// A composite stays one node, so that a device can run it whole. Its definition in plain ops gives its types, its
// fallback, its twin in the tests and, unless it has a rule of its own, its gradient.
#pragma once

#include "ir/apply.hpp"

namespace lamina::detail {

Tensors define(const op::Softmax& op, const Tensors& operands);
Tensors define(const op::Normalization& op, const Tensors& operands);
Tensors define(const op::Attention& op, const Tensors& operands);
Tensors define(const op::AttentionGradient& op, const Tensors& operands);
Tensors define(const op::Recurrence& op, const Tensors& operands);
Tensors define(const op::WindowGradient& op, const Tensors& operands);
Tensors define(const op::ResizeGradient& op, const Tensors& operands);
Tensors define(const op::RealFourier& op, const Tensors& operands);
Tensors define(const op::Call& op, const Tensors& operands);

template <class Kind>
concept Composite = requires(const Kind& op) { define(op, Tensors()); };

bool isComposite(const Op& op);

/// Applies a composite's definition, which may use other composites.
Tensors expand(const Op& op, const Tensors& operands);

TensorTypes compositeTypes(const Op& op, const TensorTypes& operands);

/// Applies the composite itself. An outline gets its definition, so that what measures a graph needs no rule for it.
Tensors applyComposite(Op op, const Tensors& operands);

}  // namespace lamina::detail
