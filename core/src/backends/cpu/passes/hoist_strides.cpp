#include "analysis/cost.hpp"
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/passes/passes.hpp"

#include <algorithm>
#include <limits>

namespace lamina::detail::cpu {
namespace {

/// Of every how many pixels one is kept, along each spatial axis. Empty for all.
using Sampling = std::vector<std::int64_t>;

bool isPointwise(const op::WindowAxis& along) { return along.size == 1 && along.padding == Margin(); }

/// The pixels of its input that a convolution reads, if it gives the `own` of its result.
Sampling samplingOfInput(const native::Conv& conv, const Sampling& own) {
  Sampling sampling;
  for (std::size_t axis = 0; axis < conv.window.size(); ++axis) {
    if (!isPointwise(conv.window[axis])) return {};
    sampling.push_back(conv.window[axis].stride * (own.empty() ? 1 : own[axis]));
  }
  return std::ranges::max(sampling) > 1 ? sampling : Sampling();
}

/// For each convolution, the pixels that all its readers are content with.
std::vector<Sampling> findSamplings(const Graph& graph) {
  constexpr std::int64_t longestStride = 1 << 10;
  const std::vector<int> uses = countUses(graph);
  std::vector<std::optional<Sampling>> demands(graph.size());
  const auto demand = [&](NodeId id, const Sampling& wanted) {
    demands[id] = demands[id].value_or(wanted) == wanted ? wanted : Sampling();
  };
  for (const NodeId output : graph.outputs()) demand(output, {});
  std::vector<Sampling> samplings(graph.size());
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (uses[id] == 0) continue;
    const Node& node = graph[id];
    const auto conv = native::as<native::Conv>(node);
    const auto isShort = [](std::int64_t stride) { return stride <= longestStride; };
    const Sampling wanted = demands[id].value_or(Sampling());
    const bool hasResidual = conv && conv->epilogue.hasResidual;
    if (conv && std::ranges::all_of(wanted, isShort) &&
        std::ranges::all_of(conv->window, isShort, &op::WindowAxis::stride) &&
        (!hasResidual || graph[node.operands.back()].type == node.type)) {
      samplings[id] = wanted;
    }
    for (std::size_t index = 0; index < node.operands.size(); ++index) {
      const bool isResidual = hasResidual && index + 1 == node.operands.size();
      demand(node.operands[index], conv && index == 0 ? samplingOfInput(*conv, samplings[id])
                                   : isResidual       ? samplings[id]
                                                      : Sampling());
    }
  }
  return samplings;
}

/// A formula, since that reads any encoding. Its one step changes nothing.
NodeId addSampled(Graph& graph, NodeId source, const Sampling& sampling, const Shape& shape) {
  constexpr float unbounded = std::numeric_limits<float>::infinity();
  View view{shape, contiguousStrides(graph[source].type.shape)};
  for (std::size_t axis = 0; axis < sampling.size(); ++axis) view.strides[axis + 1] *= sampling[axis];
  const native::Formula copy{{view}, {{op::Unary{op::Unary::Kind::Clip, -unbounded, unbounded}, {0}}}};
  return graph.add({native::wrap(copy, 0), {source}, {shape}, graph[source].origin});
}

}  // namespace

Graph hoistStrides(const Graph& graph) {
  const std::vector<Sampling> samplings = findSamplings(graph);
  const std::vector<int> uses = countUses(graph);
  Graph hoisted;
  std::vector<NodeId> renamed;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& old = graph[id];
    if (uses[id] == 0 && old.as<op::Input>() == nullptr) {
      renamed.push_back(-1);
      continue;
    }
    Node node = old;
    for (NodeId& operand : node.operands) operand = renamed[operand];
    const Sampling& own = samplings[id];
    auto conv = native::as<native::Conv>(old);
    if (conv && (!own.empty() || !samplings[old.operands[0]].empty())) {
      for (int axis = 0; axis < std::ssize(own); ++axis) {
        conv->window[axis].stride *= static_cast<int>(own[axis]);
        node.type.shape[axis + 1] = divideRoundingUp(old.type.shape[axis + 1].value(), own[axis]);
      }
      for (op::WindowAxis& along : conv->window) along.stride = samplings[old.operands[0]].empty() ? along.stride : 1;
      if (conv->epilogue.hasResidual && !own.empty() && samplings[old.operands.back()].empty()) {
        node.operands.back() = addSampled(hoisted, node.operands.back(), own, node.type.shape);
      }
      node.op = native::wrap(*conv, countFlops(graph, old) * static_cast<double>(node.type.shape.elementCount()) /
                                        static_cast<double>(std::max<std::int64_t>(old.type.shape.elementCount(), 1)));
    }
    renamed.push_back(hoisted.add(std::move(node)));
  }
  std::vector<NodeId> outputs = graph.outputs();
  for (NodeId& output : outputs) output = renamed[output];
  hoisted.setOutputs(std::move(outputs));
  return hoisted;
}

}  // namespace lamina::detail::cpu
