#include "backends/cuda/steps/step.hpp"

namespace lamina::detail::cuda {
namespace {

template <class Kind>
Step copyingView(const Kind& op, const Site& site) {
  return oneLaunch(moving(site.node.type.dtype, viewOf(op, site.operand(0).shape), View::whole(site.shape())), site);
}

}  // namespace

kernels::Move moving(DType dtype, const View& source, const View& target) {
  const Walk walk({source, target});
  return {dtype, walk.extent, walk.layouts[0], walk.layouts[1]};
}

kernels::Pad padding(const TensorType& input, const op::Pad& op) {
  const int rank = input.shape.rank();
  kernels::Pad kernel{input.dtype, op.mode, op.value, {rank}};
  for (int axis = 0; axis < rank; ++axis) {
    const auto [before, after] = op.margins[rank - 1 - axis];
    kernel.inputSizes[axis] = input.shape[rank - 1 - axis].value();
    kernel.before[axis] = before;
    kernel.result.sizes[axis] = kernel.inputSizes[axis] + before + after;
  }
  return kernel;
}

Step prepare(const op::Transpose& op, const Site& site) { return copyingView(op, site); }
Step prepare(const op::Broadcast& op, const Site& site) { return copyingView(op, site); }
Step prepare(const op::Slice& op, const Site& site) { return copyingView(op, site); }

Step prepare(const op::Concat& op, const Site& site) {
  std::vector<std::pair<kernels::Move, std::int64_t>> parts;
  View target = View::whole(site.shape());
  for (const auto& [shape, dtype] : site.graph.typesOf(site.node.operands)) {
    target.shape = shape;
    parts.emplace_back(moving(dtype, View::whole(shape), target), shape.elementCount());
    target.start += shape[op.axis].value() * target.strides[op.axis];
  }
  return {[parts](const Call& call) {
    for (std::size_t index = 0; index < parts.size(); ++index) {
      call.launch(parts[index].first, parts[index].second, call.results[0], {call.operands[index]});
    }
  }};
}

Step prepare(const op::Pad& op, const Site& site) {
  requireNumbers(site.node.type.dtype);
  return oneLaunch(padding(site.operand(0), op), site);
}

}  // namespace lamina::detail::cuda
