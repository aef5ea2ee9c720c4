#include "ops/composites.hpp"

#include "core/deferral.hpp"
#include "core/tensor_access.hpp"

#include <algorithm>
#include <stdexcept>

namespace lamina::detail {

Tensors define(const op::Call& op, const Tensors& operands) { return replay(*op.body, operands); }

bool isComposite(const Op& op) {
  return std::visit([]<class Kind>(const Kind&) { return Composite<Kind>; }, op);
}

Tensors expand(const Op& op, const Tensors& operands) {
  return std::visit(
      [&]<class Kind>(const Kind& kind) -> Tensors {
        if constexpr (Composite<Kind>) return define(kind, operands);
        throw std::logic_error("a plain op has no definition");
      },
      op);
}

TensorTypes compositeTypes(const Op& op, const TensorTypes& operands) {
  const Deferral suspended{Tensor()};  // bare types cannot be recorded
  Tensors bare;
  std::ranges::transform(operands, std::back_inserter(bare), TensorAccess::abstract);
  return typesOf(expand(op, bare));
}

Tensors applyComposite(Op op, const Tensors& operands) {
  const std::shared_ptr<Graph> graph = recorderOf(operands);
  const bool willRun =
      graph ? graph->role() != Graph::Role::Outline : std::ranges::all_of(operands, &Tensor::hasValues);
  if (!willRun) return expand(op, operands);
  const TensorTypes types = compositeTypes(op, typesOf(operands));
  return applyAll(std::move(op), operands, types);
}

}  // namespace lamina::detail
