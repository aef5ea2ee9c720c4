#include "backends/cuda/steps/library_call.hpp"
#include "core/memory.hpp"

namespace lamina::detail::cuda {
namespace {

using Matrix = kernels::Product::Matrix;

/// Rows that lie one after another are the columns of the transpose.
Matrix transposeOf(const Shape& matrices, bool isTransposed = false) {
  const std::int64_t stride = matrices.slice(0, -2).elementCount() > 1 ? matrices.slice(-2).elementCount() : 0;
  return {matrices[-1].value(), matrices[-2].value(), stride, isTransposed};
}

/// A copy of an operand that is repeated along some of the batch's axes but not all, for which there is no one stride.
struct Spreading {
  std::size_t side;
  kernels::Move kernel;
  std::int64_t threads;
  std::int64_t offset;
};

}  // namespace

Step prepare(const native::Product& op, const Site& site) {
  Step step;
  std::array shapes{site.operand(0).shape, site.operand(1).shape};
  Shape result = site.shape();
  const auto batchOf = [](const Shape& shape) { return shape.slice(0, -2).elementCount(); };
  if (batchOf(shapes[1]) == 1 && !op.isTransposed[0]) {
    for (Shape* rows : {shapes.data(), &result}) *rows = {rows->slice(0, -1).product(), rows->back()};
  }
  std::vector<Spreading> spreadings;
  for (std::size_t side = 0; side < shapes.size(); ++side) {
    if (batchOf(shapes[side]) == 1 || batchOf(shapes[side]) == batchOf(result)) continue;
    const Shape whole = result.slice(0, -2) + shapes[side].slice(-2);
    const View source = View::whole(std::exchange(shapes[side], whole)).broadcastTo(whole);
    spreadings.push_back({side, moving(DType::Float32, source, View::whole(whole)), whole.elementCount(),
                          step.reserve(byteCount({whole}))});
  }

  // The transpose of a product is that of the transposes, in the other order.
  const kernels::Product kernel{transposeOf(shapes[1], op.isTransposed[1]), transposeOf(shapes[0], op.isTransposed[0]),
                                transposeOf(result), batchOf(result), op.mayRound};
  const LibraryCall product(kernel, result.elementCount(),
                            shapes[0].elementCount() > 0 ? site.gpu.driver().routineFor(kernel) : nullptr, step);
  step.name = product.isPlain() ? "plain matmul" : "cublas";
  step.enqueue = [product, spreadings](const Call& call) {
    std::vector<std::byte*> sides = call.operands;
    for (const auto& [side, move, threads, offset] : spreadings) {
      sides[side] = call.scratch + offset;
      call.launch(move, threads, sides[side], {call.operands[side]});
    }
    product.enqueue(call, call.results[0], {sides[1], sides[0]});
  };
  return step;
}

}  // namespace lamina::detail::cuda
