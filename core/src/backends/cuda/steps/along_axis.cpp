#include <lamina/core/error.hpp>

#include "backends/cuda/steps/step.hpp"
#include "core/arithmetic.hpp"
#include "core/memory.hpp"
#include "ir/resize_table.hpp"

namespace lamina::detail::cuda {
namespace {

op::Binary::Kind combinerOf(op::Reduce::Kind kind) {
  switch (kind) {
    case op::Reduce::Kind::Max: return op::Binary::Kind::Maximum;
    case op::Reduce::Kind::Min: return op::Binary::Kind::Minimum;
    case op::Reduce::Kind::Product: return op::Binary::Kind::Multiply;
    default: return op::Binary::Kind::Add;
  }
}

/// Each stage reads what the one before gave, from the node's operand to its result.
Step inStages(const std::vector<std::pair<Kernel, std::int64_t>>& stages, DType dtype) {
  requireNumbers(dtype);
  Step step;
  std::vector<std::int64_t> offsets;
  // No result is larger than the one before, so two places serve them all.
  for (std::size_t stage = 0; stage + 1 < stages.size(); ++stage) {
    offsets.push_back(stage < 2 ? step.reserve(stages[stage].second * elementSize(dtype)) : offsets[stage - 2]);
  }
  step.enqueue = [stages, offsets](const Call& call) {
    std::byte* source = call.operands[0];
    for (std::size_t stage = 0; stage < stages.size(); ++stage) {
      std::byte* const target = stage < offsets.size() ? call.scratch + offsets[stage] : call.results[0];
      call.launch(stages[stage].first, stages[stage].second, target, {std::exchange(source, target)});
    }
  };
  return step;
}

}  // namespace

Sorting::Sorting(const TensorType& keys, Step& step)
    : keys_(keys),
      orders_{step.reserve(byteCount({keys.shape, DType::Int32})),
              step.reserve(byteCount({keys.shape, DType::Int32}))} {
  if (!std::in_range<std::int32_t>(keys.shape.back().value())) throw ValueError("a GPU sorts at most 2^31 elements");
}

std::byte* Sorting::enqueue(const Call& call, std::byte* keys) const {
  const std::int64_t length = keys_.shape.back().value();
  std::byte* latest = call.scratch + orders_[0];
  std::byte* spare = call.scratch + orders_[1];
  for (std::int64_t width = 1; width == 1 || width < length; width *= 2) {
    call.launch(kernels::MergeRuns{keys_.dtype, length, width}, keys_.shape.elementCount(), spare, {keys, latest});
    std::swap(latest, spare);
  }
  return latest;
}

Step prepare(const op::Reduce& op, const Site& site) {
  constexpr std::int64_t mostTerms = 32;  // for one thread
  const auto& [shape, dtype] = site.operand(0);
  const std::int64_t length = shape.slice(op.first, op.last).elementCount();
  kernels::Reduce kernel{dtype, combinerOf(op.kind), length, length, shape.slice(op.last).elementCount()};
  std::vector<std::pair<Kernel, std::int64_t>> stages;
  while (stages.empty() || kernel.parts > 1) {
    kernel.length = kernel.parts;
    kernel.parts = std::max<std::int64_t>(1, divideRoundingUp(kernel.length, mostTerms));
    if (kernel.parts == 1 && op.kind == op::Reduce::Kind::Mean) kernel.divisor = static_cast<float>(length);
    stages.emplace_back(kernel, site.elementCount() * kernel.parts);
  }
  return inStages(stages, dtype);
}

Step prepare(const op::CumSum& /*op*/, const Site& site) {
  const std::int64_t length = site.shape().back().value();
  std::vector<std::pair<Kernel, std::int64_t>> stages;
  for (std::int64_t span = 1; span == 1 || span < length; span *= kernels::WidenSums::fanIn) {
    stages.emplace_back(kernels::WidenSums{site.node.type.dtype, length, span}, site.elementCount());
  }
  return inStages(stages, site.node.type.dtype);
}

Step prepare(const op::Sort& op, const Site& site) {
  requireNumbers(site.operand(0).dtype);
  Step step;
  const Sorting sorting(site.operand(0), step);
  step.enqueue = [op, sorting, type = site.node.type](const Call& call) {
    std::byte* const order = sorting.enqueue(call, call.operands[0]);
    if (op.givesOrder) return call.copy(type, order, call.results[0]);
    const kernels::Arrange kernel{type.dtype, type.shape.back().value()};
    call.launch(kernel, type.shape.elementCount(), call.results[0], {call.operands[0], order});
  };
  return step;
}

Step prepare(const op::Resize& op, const Site& site) {
  const Shape& input = site.operand(0).shape;
  const ResizeTable table(op, input[op.axis].value());
  const Shape entries{std::ssize(table.sources)};
  const kernels::Resize kernel{input[op.axis].value(), op.size.value(), input.slice(op.axis + 1).elementCount(),
                               table.taps};
  const Buffer sources = viewOn(site.gpu, Tensor::of(entries, table.sources));
  const Buffer weights = viewOn(site.gpu, Tensor(entries, table.weights));
  const auto enqueue = [=, count = site.elementCount()](const Call& call) {
    call.launch(kernel, count, call.results[0], {call.operands[0], addressOf(sources), addressOf(weights)});
  };
  return {.enqueue = enqueue, .ownBytes = sources.bytes + weights.bytes};
}

}  // namespace lamina::detail::cuda
