#include "backends/cpu/kernel.hpp"

#include "backends/cpu/denormals.hpp"
#include "core/memory.hpp"
#include "core/program.hpp"
#include "core/staging.hpp"
#include "core/tensor_access.hpp"

#include <stdexcept>

namespace lamina::detail {
namespace cpu {

Signature signatureOf(const Graph& graph, const Node& node, const Passes& passes) {
  Signature signature{.result = node.type, .passes = passes};
  for (const NodeId operand : node.operands) {
    signature.operands.push_back(graph[operand].type);
    signature.constants.push_back(graph.constant(operand));
  }
  return signature;
}

Kernel prepareAny(const Op& op, const Signature& signature) {
  return std::visit(
      [&]<class Kind>(const Kind& kind) -> Kernel {
        if constexpr (std::same_as<Kind, op::Input> || std::same_as<Kind, op::Constant> ||
                      std::same_as<Kind, op::Reshape>) {
          throw std::logic_error("an op that only names memory has no kernel");
        } else {
          const bool isEmpty = signature.result.shape.elementCount() == 0;
          Kernel kernel = isEmpty ? Kernel{[](const Launch&) {}} : prepare(kind, signature);
          if (kernel.name.empty()) kernel.name = Kind::name;
          return kernel;
        }
      },
      op);
}

}  // namespace cpu

Tensor evaluate(const Op& op, const Tensors& operands, const TensorType& result) {
  using namespace cpu;
  std::shared_ptr<void> output = allocate(byteCount(result), "a tensor");
  Signature signature{.constants = std::vector<const Tensor*>(operands.size()), .result = result};
  std::vector<std::shared_ptr<const void>> views;
  std::vector<const void*> data;
  for (const Tensor& operand : operands) {
    signature.operands.push_back(operand.type());
    data.push_back(views.emplace_back(kernelView(operand)).get());
  }
  const Kernel kernel = prepareAny(op, signature);
  const std::shared_ptr<void> scratch = allocate(kernel.scratchBytes, "an op's workspace");
  const FlushedDenormals flushed;
  kernel.run({data.data(), output.get(), scratch.get(), &sharedThreadPool()});
  if (result.dtype != DType::String) return TensorAccess::adopt(result, std::move(output));
  TensorAssembly strings;
  strings.append(result, output.get());
  return strings.finish();
}

}  // namespace lamina::detail
