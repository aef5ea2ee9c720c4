#include "layers/function.hpp"

#include "layers/sizes.hpp"

namespace lamina::detail {

Function::Function(const std::vector<TensorType>& inputs) {
  for (const TensorType& type : inputs) placeholders_.push_back(TensorAccess::abstract(type));
}

Argument Function::add(std::string_view className, const NamedArguments& arguments) {
  OperationNode node(className, arguments);
  const Tensors results = node.run(placeholders_);
  if (node.valueIndices().empty()) return Argument::simplest(results[0]);
  const Argument::Value first{placeholders_.size()};
  for (const Tensor& result : results) placeholders_.push_back(asPlaceholder(result));
  nodes_.push_back(std::move(node));
  return first;
}

}  // namespace lamina::detail
