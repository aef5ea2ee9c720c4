#include <lamina/core/ops/elementwise.hpp>
#include <lamina/core/ops/layout.hpp>

#include "analysis/cost.hpp"
#include "backends/cpu/passes/passes.hpp"
#include "core/compact.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

bool mixesOnlyChannels(const Graph& graph, const Node& node, const native::Conv& conv) {
  const auto isPointwise = [](const op::WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.padding == Margin();
  };
  return std::ranges::all_of(conv.window, isPointwise) &&
         graph[node.operands[1]].type.shape[-2] == graph[node.operands[0]].type.shape.back();
}

NodeId addReshape(Graph& graph, NodeId source, const Shape& shape) {
  return graph.add({op::Reshape{shape}, {source}, {shape}});
}

}  // namespace

Replacement gateWeights(Rewriter& rewriter, const Node& node) {
  Graph& graph = rewriter.graph;
  const auto conv = native::as<native::Conv>(node);
  if (!conv || conv->narrowing != Narrowing() || !mixesOnlyChannels(graph, node, *conv)) return std::nullopt;
  const Node gated = graph[node.operands[0]];
  const Tensor* kernel = graph.constant(node.operands[1]);
  const auto* product = gated.as<op::Binary>();
  if (product == nullptr || product->kind != op::Binary::Kind::Multiply || !rewriter.isUsedOnce(node.operands[0]) ||
      kernel == nullptr || compactElements(*kernel) != nullptr) {
    return std::nullopt;
  }
  const Shape& shape = gated.type.shape;
  const Dim samples = shape[0];
  const Dim pixels = shape.slice(1, -1).product();
  const Dim channels = shape.back();
  const Dim filters = node.type.shape.back();
  // Each sample's weights are then written, packed and read, where its input would be written and read once more.
  if (shape.elementCount() == 0 || pixels.value() < 4 * filters.value()) return std::nullopt;
  const bool comesFirst = graph[gated.operands[0]].type != gated.type;
  const NodeId input = gated.operands[comesFirst ? 1 : 0];
  const NodeId gate = gated.operands[comesFirst ? 0 : 1];
  const Shape& gates = graph[gate].type.shape;
  if (graph[input].type != gated.type || gates.rank() != shape.rank() || gates[0] != samples ||
      gates.back() != channels || gates.product() != samples * channels) {
    return std::nullopt;
  }

  const double flops = countFlops(graph, node);
  native::MatMul matmul;
  matmul.epilogue = conv->epilogue;
  Tensor matrix = ops::reshape(*kernel, {channels, filters});
  if (const std::optional<Tensor> scale = std::exchange(matmul.epilogue.scale, {})) matrix = matrix * *scale;
  Node result{native::wrap(matmul, flops), node.operands, {{samples, pixels, filters}}};
  result.operands[0] = addReshape(graph, input, {samples, pixels, channels});
  result.operands[1] = graph.add({*product,
                                  {addReshape(graph, gate, {samples, channels, 1}), graph.addConstant(matrix)},
                                  {{samples, channels, filters}}});
  return addReshape(graph, graph.add(std::move(result)), node.type.shape);
}

}  // namespace lamina::detail::cpu
