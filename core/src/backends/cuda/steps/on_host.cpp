// For text, and for a cluster's sums. A string is its address on the host, so those stay valid on the way.
#include "backends/cuda/steps/step.hpp"
#include "backends/cuda/transfers.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"

namespace lamina::detail::cuda {

Step prepareOnHost(const Site& site) {
  Device& host = hostDevice();
  const std::shared_ptr<const Program> program =
      host.compile(graphOf(site.node.op, site.graph.typesOf(site.node.operands), site.node.types()), {});
  const auto run = [&host, program, origin = site.node.origin](const Call& call) {
    finishAndCheck(*call.stream, call.fault);  // after a fault, the operands are anything
    const auto reserve = [&](std::int64_t bytes) { return host.allocate(bytes, "a copy on the host"); };
    Buffers operands;
    for (std::size_t index = 0; const TensorType& type : program->inputTypes()) {
      const Buffer& copy = operands.emplace_back(reserve(byteCount(type)));
      copyToHost(*call.stream, call.operands[index++], addressOf(copy), copy.bytes);
    }
    const Buffer result = reserve(byteCount(program->outputTypes()[0]));
    const Buffer workspace = reserve(program->workspaceBytes());
    const auto compute = [&] { program->bind(operands, {result}, workspace)->run(host.sharedQueue(1), nullptr); };
    origin ? withContext(*origin, compute) : compute();
    copyToGpu(*call.stream, addressOf(result), call.results[0], result.bytes);
  };
  return {.enqueue = run, .traits = {.usesHost = true}};
}

}  // namespace lamina::detail::cuda
