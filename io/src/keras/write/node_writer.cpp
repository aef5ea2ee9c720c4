#include "keras/write/node_writer.hpp"

#include "layers/operation.hpp"

namespace lamina::detail {

Argument NodeWriter::adopt(const Symbol& symbol) {
  values_.push_back(symbol);
  return Argument::Value{values_.size() - 1};
}

Symbols NodeWriter::symbolsOf(const Argument::List& values) const {
  Symbols symbols;
  for (const Argument& value : values) symbols.push_back(symbolOf(value));
  return symbols;
}

Tensor NodeWriter::placeholderOf(const Argument& argument) const {
  return argument.as<Argument::Value>() != nullptr ? LayerAccess::placeholder(symbolOf(argument))
                                                   : argument.toTensor({});
}

std::optional<OperationNode> NodeWriter::sourceOf(const Argument& value) {
  if (value.as<Argument::Value>() == nullptr) return std::nullopt;
  const Call& call = LayerAccess::call(symbolOf(value));
  const OperationNode* node = Operation::nodeOf(*call.layer);
  if (node == nullptr) return std::nullopt;
  return node->mapValues([&](std::size_t input) { return adopt(call.inputs.at(input)); });
}

Argument::List NodeWriter::write(const OperationNode& node) {
  Argument::List results;
  if (node.valueIndices().empty()) {
    for (const Tensor& constant : node.run({})) results.push_back(Argument::simplest(constant));
  } else {
    for (const Symbol& symbol : Operation::apply(node, values_, exporter_->freshName(stem_)))
      results.push_back(adopt(symbol));
  }
  return results;
}

Argument NodeWriter::call(const Layer& fresh, const Argument& x) {
  Exporter::rename(fresh, exporter_->freshName(stem_));
  return adopt(fresh(symbolOf(x)));
}

}  // namespace lamina::detail
