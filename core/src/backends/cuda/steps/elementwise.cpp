#include "backends/cuda/steps/step.hpp"

#include <algorithm>

namespace lamina::detail::cuda {
namespace {

using Function = kernels::Function;

Function functionOf(const op::Unary& op) { return {.kind = Function::Kind::Unary, .unary = op}; }
Function functionOf(const op::Binary& op) { return {.kind = Function::Kind::Binary, .binary = op}; }
Function functionOf(const op::Compare& op) { return {.kind = Function::Kind::Compare, .compare = op}; }
Function functionOf(const op::Select& /*op*/) { return {Function::Kind::Select}; }

Step loneOp(const Function& function, const Site& site) {
  std::vector<View> views;
  for (const TensorType& type : site.graph.typesOf(site.node.operands)) {
    requireNumbers(type.dtype);
    views.push_back(View::whole(type.shape).broadcastTo(site.shape()));
  }
  const Walk walk(views);
  kernels::Elementwise kernel{function, site.operand(views.size() - 1).dtype, site.node.type.dtype, walk.extent};
  std::ranges::copy(walk.layouts, kernel.layouts.begin());
  return oneLaunch(kernel, site);
}

}  // namespace

Step prepare(const FusedFormula& op, const Site& site) {
  const Walk walk(op.views);
  kernels::Formula kernel{walk.extent, static_cast<int>(op.views.size()), static_cast<int>(op.steps.size())};
  std::ranges::copy(walk.layouts, kernel.layouts.begin());
  for (int index = 0; index < kernel.stepCount; ++index) {
    const auto& [function, arguments] = op.steps[index];
    kernel.steps[index].function = std::visit([](const auto& kind) { return functionOf(kind); }, function);
    std::ranges::transform(arguments, kernel.steps[index].arguments.begin(), convert<std::uint8_t, int>);
  }
  std::vector<int> alike;
  for (int index = 0; index < kernel.operandCount; ++index) {
    kernel.isBoolean[index] = site.operand(index).dtype == DType::Bool;
    if (site.operand(index) == site.node.type && op.views[index].isContiguous()) alike.push_back(index);
  }
  Step step = oneLaunch(kernel, site);
  step.overwritableOperands = std::move(alike);
  return step;
}

Step prepare(const op::Unary& op, const Site& site) {
  return prepare(FusedFormula{{View::whole(site.shape())}, {{op, {0}}}}, site);
}

Step prepare(const op::Binary& op, const Site& site) { return loneOp(functionOf(op), site); }
Step prepare(const op::Compare& op, const Site& site) { return loneOp(functionOf(op), site); }
Step prepare(const op::Select& op, const Site& site) { return loneOp(functionOf(op), site); }

Step prepare(const op::Cast& op, const Site& site) {
  Step cast = loneOp({Function::Kind::Cast}, site);
  if (!op.givesIds) return cast;
  const auto enqueue = [run = cast.enqueue, origin = site.node.origin, count = site.elementCount()](const Call& call) {
    call.launch(kernels::CheckIds{origin.get()}, count, nullptr, call.operands);
    run(call);
  };
  return {.enqueue = enqueue, .traits = {.mayFail = true}};
}

Step prepare(const op::Random& op, const Site& site) {
  const int loops = static_cast<int>(site.node.operands.size()) - 1;
  return oneLaunch(kernels::Random{op.seed.has_value(), op.seed.value_or(0), op.stream, loops}, site);
}

}  // namespace lamina::detail::cuda
