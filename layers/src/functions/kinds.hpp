// The ops of `keras.ops` that lamina runs, with Keras' parameters and defaults. Each family has a file.
#pragma once

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "layers/operation.hpp"

#include <vector>

namespace lamina::detail::kinds {

using Call = OperationCall;
using Names = std::vector<std::string_view>;

std::vector<OperationKind> elementwiseKinds();
std::vector<OperationKind> activationKinds();
std::vector<OperationKind> reducingKinds();
std::vector<OperationKind> layoutKinds();
std::vector<OperationKind> imageKinds();

/// With one output.
OperationKind kind(std::string_view name, std::string_view module, Names operands, Names options,
                   const std::function<Tensor(const Call&)>& run);
/// With one operand, named x.
OperationKind ofX(std::string_view name, Names options, Tensor (*run)(const Tensor&, const Call&),
                  std::string_view module = "numpy");
OperationKind unary(std::string_view name, Tensor (*run)(const Tensor&), std::string_view module = "numpy");
OperationKind binary(std::string_view name, const std::function<Tensor(const Tensor&, const Tensor&)>& run,
                     std::string_view module = "numpy");

/// For an op that flattens its input when it has no axis.
Tensor flatIfNoAxis(const Tensor& x, const Call& call);
/// To the call's dtype, if it has one.
Tensor castTo(const Tensor& x, const Call& call);

}  // namespace lamina::detail::kinds
