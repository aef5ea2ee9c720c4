#include "backends/cuda/steps/step.hpp"

#include "core/memory.hpp"
#include "core/tensor_access.hpp"
#include "ops/composites.hpp"

#include <algorithm>
#include <stdexcept>

namespace lamina::detail::cuda {
namespace {

template <class Kind>
Step prepareKind(const Kind& op, const Site& site) {
  Step step;
  if (std::ranges::all_of(site.node.types(), [](const TensorType& type) { return type.shape.elementCount() == 0; })) {
    step.enqueue = [](const Call&) {};
  } else if constexpr (isAnyOf<Kind, op::Text, op::Hash, op::SumAcross>) {
    step = prepareOnHost(site);
  } else if constexpr (Composite<Kind> || isAnyOf<Kind, op::Input, op::Constant, op::Result, op::Reshape, op::MatMul,
                                                  op::Conv, op::ConvTranspose, op::KernelGradient, op::Native>) {
    throw std::logic_error("the op only names memory, or should have been replaced");
  } else {
    step = prepare(op, site);
  }
  if (step.name.empty()) step.name = Kind::name;
  return step;
}

}  // namespace

Memory Call::memory(std::byte* target, const std::vector<std::byte*>& sources) const {
  Memory all{{target}, fault};
  for (std::size_t index = 0; index < sources.size(); ++index) all.buffers.at(index + 1) = sources[index];
  return all;
}

void Call::launch(const Kernel& kernel, std::int64_t threads, std::byte* target,
                  const std::vector<std::byte*>& sources) const {
  if (threads > 0) stream->launch(kernel, threads, memory(target, sources));
}

void Call::copy(const TensorType& type, std::byte* source, std::byte* target) const {
  if (source == target) return;
  const View all = View::whole(type.shape);
  launch(moving(type.dtype, all, all), type.shape.elementCount(), target, {source});
}

std::int64_t Step::reserve(std::int64_t bytes) {
  return std::exchange(scratchBytes, scratchBytes + alignedSize(bytes));
}

void requireNumbers(DType dtype) {
  visitNumeric(dtype, [](auto) {});
}

Step oneLaunch(const Kernel& kernel, const Site& site) {
  return {[kernel, threads = site.elementCount()](const Call& call) {
    call.launch(kernel, threads, call.results[0], call.operands);
  }};
}

Walk::Walk(const std::vector<View>& views) {
  for (const View& view : views) layouts.push_back({view.start});
  for (const auto& [size, strides] : jointAxes(views)) {
    for (std::size_t view = 0; view < views.size(); ++view) layouts[view].strides[extent.rank] = strides[view];
    extent.sizes[extent.rank++] = size;
  }
}

Step prepareAny(const Site& site) {
  const auto choose = [&](const auto& kind) { return prepareKind(kind, site); };
  const auto* own = site.node.as<op::Native>();
  return own != nullptr ? std::visit(choose, std::any_cast<const native::Op&>(own->op))
                        : std::visit(choose, site.node.op);
}

}  // namespace lamina::detail::cuda
