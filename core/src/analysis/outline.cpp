#include "core/outline.hpp"

#include "analysis/cost.hpp"
#include "analysis/receptive_field.hpp"
#include "core/tensor_access.hpp"
#include "ir/apply.hpp"

namespace lamina::detail {

Outline::Outline() : graph_(std::make_shared<Graph>(Graph::Role::Outline)) {}

Tensor Outline::input(const TensorType& type) { return addInput(graph_, type); }

int Outline::size() const { return graph_->size(); }

double Outline::takeFlops() {
  double flops = 0;
  for (; counted_ < graph_->size(); ++counted_) flops += countFlops(*graph_, (*graph_)[counted_]);
  return flops;
}

std::optional<std::int64_t> Outline::receptiveField(const Tensor& input, int axis, const Tensor& output) const {
  if (TensorAccess::graph(output) != graph_) return std::nullopt;
  return detail::receptiveField(*graph_, TensorAccess::node(input), axis, TensorAccess::node(output));
}

std::optional<int> Outline::axisKeepingPositions(const std::vector<std::pair<Tensor, int>>& inputs,
                                                 const Tensor& output) const {
  if (TensorAccess::graph(output) != graph_) return std::nullopt;
  std::map<NodeId, int> axes;
  for (const auto& [input, axis] : inputs) axes[TensorAccess::node(input)] = axis;
  return detail::axisKeepingPositions(*graph_, axes, TensorAccess::node(output));
}

}  // namespace lamina::detail
