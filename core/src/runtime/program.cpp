#include "core/program.hpp"

#include "core/memory.hpp"
#include "runtime/lowering.hpp"

namespace lamina::detail {

std::unique_ptr<Queue> makeQueue(Device& device, int threads) { return device.makeQueue(threads); }
Queue& sharedQueue(Device& device, int threads) { return device.sharedQueue(threads); }

Program::Program(const Graph& graph)
    : inputTypes_(graph.typesOf(graph.inputs())), outputTypes_(graph.typesOf(graph.outputs())) {}

std::shared_ptr<const Program> compile(Device& device, Trace trace, const Tensors& outputs,
                                       const ProgramOptions& options) {
  return device.compile(lower(trace.finish(outputs), device), options);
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
