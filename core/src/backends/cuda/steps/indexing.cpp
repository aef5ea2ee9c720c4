// Reading the slices at some indices, replacing them, and adding to them.
#include "backends/cuda/steps/step.hpp"
#include "core/memory.hpp"

namespace lamina::detail::cuda {
namespace {

/// A table, and the indices into one of its axes that are a node's second operand.
class Indexing {
 public:
  Indexing(const TensorType& table, int axis, bool countsFromEnd, const Site& site, Step& step)
      : slices{table.dtype, table.shape[axis].value(), table.shape.slice(axis + 1).elementCount(),
               site.operand(1).shape.elementCount()},
        threads(table.shape.with(axis, slices.count).elementCount()),
        countsFromEnd_(countsFromEnd),
        origin_(site.node.origin),
        resolved_(step.reserve(byteCount(site.operand(1)))) {
    step.traits.mayFail = true;
  }

  TensorType indexType() const { return {{slices.count}, DType::Int64}; }

  /// Gives the indices, checked and counted from the start.
  std::byte* resolve(const Call& call) const {
    const kernels::ResolveIndices kernel{slices.size, countsFromEnd_, origin_.get()};
    call.launch(kernel, slices.count, call.scratch + resolved_, {call.operands[1]});
    return call.scratch + resolved_;
  }

  kernels::Slices slices;
  std::int64_t threads;

 private:
  bool countsFromEnd_;
  Trace::Origin origin_;
  std::int64_t resolved_;
};

}  // namespace

Step prepare(const op::Gather& op, const Site& site) {
  Step step;
  const Indexing indexing(site.operand(0), op.axis, op.countsFromEnd, site, step);
  step.enqueue = [indexing](const Call& call) {
    call.launch(kernels::Gather{indexing.slices}, indexing.threads, call.results[0],
                {call.operands[0], indexing.resolve(call)});
  };
  return step;
}

Step prepare(const op::Put& op, const Site& site) {
  Step step{.overwritableOperands = {0}};
  const Indexing indexing(site.node.type, op.axis, false, site, step);
  const Sorting sorting(indexing.indexType(), step);
  step.enqueue = [indexing, sorting, type = site.node.type](const Call& call) {
    std::byte* const indices = indexing.resolve(call);
    call.copy(type, call.operands[0], call.results[0]);
    call.launch(kernels::Scatter{indexing.slices}, indexing.threads, call.results[0],
                {call.operands[2], indices, sorting.enqueue(call, indices)});
  };
  return step;
}

Step prepare(const op::ScatterAdd& op, const Site& site) {
  Step step;
  const Indexing indexing(site.node.type, op.axis, true, site, step);
  const Sorting sorting(indexing.indexType(), step);
  step.enqueue = [indexing, sorting, count = site.elementCount()](const Call& call) {
    std::byte* const indices = indexing.resolve(call);
    call.launch(kernels::Zero{}, count, call.results[0], {});
    call.launch(kernels::Scatter{indexing.slices, true}, indexing.threads, call.results[0],
                {call.operands[0], indices, sorting.enqueue(call, indices)});
  };
  return step;
}

}  // namespace lamina::detail::cuda
