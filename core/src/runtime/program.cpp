#include "core/program.hpp"

#include "analysis/weighted_products.hpp"
#include "core/memory.hpp"
#include "runtime/lowering.hpp"

namespace lamina::detail {

std::unique_ptr<Queue> makeQueue(Device& device, int threads) { return device.makeQueue(threads); }
Queue& sharedQueue(Device& device, int threads) { return device.sharedQueue(threads); }

Program::Program(const Graph& graph)
    : inputTypes_(graph.typesOf(graph.inputs())), outputTypes_(graph.typesOf(graph.outputs())) {}

std::shared_ptr<const Program> compile(Device& device, Trace trace, const Tensors& outputs,
                                       const ProgramOptions& options) {
  Graph graph = lower(trace.finish(outputs), device);
  if (!options.narrowings.empty()) graph = withNarrowings(graph, options.narrowings);
  return device.compile(std::move(graph), options);
}

RangeProgram compileRanges(Device& device, Trace trace, const Tensors& outputs, const Narrowings& weights) {
  Graph graph = lower(trace.finish(outputs), device);
  RangeProgram ranges;
  std::vector<NodeId> bounds;
  for (const auto& [product, weight] : weightedProducts(graph, weights)) {
    const NodeId input = graph[product].operands[0];
    Shape one = graph[input].type.shape;
    if (one.elementCount() == 0) continue;
    for (int axis = 0; axis < one.rank(); ++axis) one[axis] = 1;
    for (const op::Reduce::Kind kind : {op::Reduce::Kind::Min, op::Reduce::Kind::Max}) {
      bounds.push_back(graph.add({op::Reduce{kind, 0, one.rank()}, {input}, {one}}));
    }
    ranges.weights.push_back(weight);
  }
  graph.setOutputs(std::move(bounds));
  ranges.program = device.compile(std::move(graph), {});
  return ranges;
}

Tensors runOnce(Device& device, const Program& program, const Tensors& inputs, const Buffer& workspace, Queue& queue) {
  Buffers sources;
  Buffers targets;
  sources.reserve(inputs.size());
  for (const Tensor& input : inputs) sources.push_back(viewOn(device, input));
  for (const TensorType& type : program.outputTypes()) targets.push_back(device.allocate(byteCount(type), "an output"));
  program.bind(sources, targets, workspace)->run(queue, nullptr);
  Tensors outputs;
  for (const TensorType& type : program.outputTypes()) {
    outputs.push_back(tensorIn(device, std::move(targets[outputs.size()]), type));
  }
  return outputs;
}

}  // namespace lamina::detail
