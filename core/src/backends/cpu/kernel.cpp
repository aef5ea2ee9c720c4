#include "backends/cpu/kernel.hpp"

#include "ops/composites.hpp"

#include <algorithm>
#include <stdexcept>

namespace lamina::detail::cpu {
namespace {

template <class Kind>
concept Prepared = requires(const Kind& op) { prepare(op, Signature()); };

template <class Kind>
Kernel prepareKind(const Kind& op, const Signature& signature) {
  if constexpr (Prepared<Kind>) {
    const auto isEmpty = [](const TensorType& type) { return type.shape.elementCount() == 0; };
    const bool hasNoWork = isEmpty(signature.result) && std::ranges::all_of(signature.laterResults, isEmpty);
    Kernel kernel = hasNoWork ? Kernel{[](const Launch&) {}} : prepare(op, signature);
    if (kernel.name.empty()) kernel.name = Kind::name;
    return kernel;
  } else {
    static_assert(Composite<Kind> || isAnyOf<Kind, op::Input, op::Constant, op::Result, op::Reshape, op::MatMul,
                                             op::Conv, op::ConvTranspose, op::Native>,
                  "a plain op needs a kernel, unless it only names memory or stands for a native one");
    throw std::logic_error("the op has no kernel");
  }
}

}  // namespace

Signature signatureOf(const Graph& graph, const Node& node, const Passes& passes) {
  Signature signature{
      .operands = graph.typesOf(node.operands), .result = node.type, .laterResults = node.laterTypes, .passes = passes};
  for (const NodeId operand : node.operands) signature.constants.push_back(graph.constant(operand));
  return signature;
}

Kernel prepareAny(const Op& op, const Signature& signature) {
  const auto choose = [&](const auto& kind) { return prepareKind(kind, signature); };
  const std::optional<native::Op> own = native::of(op);
  return own ? std::visit(choose, *own) : std::visit(choose, op);
}

bool hasKernel(const Op& op, std::span<const TensorType> operands) {
  return std::visit(
      [&]<class Kind>(const Kind& kind) {
        if constexpr (!Composite<Kind>) return true;
        // A composite of nothing is left to its definition.
        if (std::ranges::any_of(operands, [](const TensorType& operand) { return operand.shape.product() == 0; }))
          return false;
        if constexpr (requires { suits(kind, operands); }) return suits(kind, operands);
        return Prepared<Kind>;
      },
      op);
}

}  // namespace lamina::detail::cpu
