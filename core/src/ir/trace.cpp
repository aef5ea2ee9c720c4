#include "core/trace.hpp"

#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "ir/apply.hpp"

namespace lamina::detail {

Trace::Trace() : graph_(std::make_shared<Graph>()) {}

Tensor Trace::input(const TensorType& type) {
  checkMemoryBudget(byteCount(type), "an input");
  return addInput(graph_, type);
}

Tensor Trace::constant(const Tensor& value) { return TensorAccess::traced(graph_, graph_->addConstant(value)); }

Graph Trace::finish(const Tensors& outputs) {
  graph_->setOutputs(outputs);
  return std::exchange(*graph_, Graph());
}

std::size_t Trace::inputCount() const { return graph_->inputs().size(); }

Trace::Origin Trace::setOrigin(Origin origin) { return graph_->setOrigin(std::move(origin)); }

}  // namespace lamina::detail
