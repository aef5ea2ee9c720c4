// The ops of `keras.ops` that lamina runs, with Keras' parameters and defaults. Each family has a file.
#pragma once

#include "core/fail.hpp"
#include "functions/signature.hpp"

namespace lamina::detail::kinds {

using Kinds = std::vector<OperationKind>;

Kinds elementwiseKinds();
Kinds activationKinds();
Kinds reducingKinds();
Kinds layoutKinds();
Kinds indexingKinds();
Kinds neuralKinds();
Kinds imageKinds();
Kinds signalKinds();

/// With one operand, named x.
template <class Run>
OperationKind ofX(std::string_view name, const Parameters& options, const Run& run, std::string_view module = "numpy") {
  return kind(name, module, {"x"}, options, run);
}

template <class Run>
OperationKind unary(std::string_view name, const Run& run, std::string_view module = "numpy") {
  return ofX(name, {}, run, module);
}

template <class Run>
OperationKind binary(std::string_view name, const Run& run, std::string_view module = "numpy") {
  return kind(name, module, {"x1", "x2"}, {}, run);
}

/// See OperationKind::Flow.
OperationKind moving(OperationKind kind);

using Axis = std::optional<int>;
using DTypeName = std::optional<std::string>;

/// For an op that flattens its input when it has no axis.
Tensor flatIfNoAxis(const Tensor& x, Axis axis);
Tensor castTo(const Tensor& x, const DTypeName& dtype);
/// For ops that would lose the integers above 2^24, or that Keras would round.
Tensor checkedFloats(const Tensor& x);

}  // namespace lamina::detail::kinds
