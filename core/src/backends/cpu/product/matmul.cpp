#include "backends/cpu/product/thin.hpp"

namespace lamina::detail::cpu {

Kernel prepare(const native::MatMul& op, const Signature& signature) {
  const Shape& result = signature.result.shape;
  const auto stacked = [&](const std::optional<View>& given, const Shape& operand) {
    const View view = given.value_or(View::whole(operand));
    return view.broadcastTo(result.slice(0, -2) + view.shape.slice(-2));
  };
  const View left = stacked(op.left, signature.operands[0].shape);
  const View right = stacked(op.right, signature.operands[1].shape);
  const int rowAxis = result.rank() - 2;
  const std::int64_t depth = left.shape.back().value();
  const std::int64_t columns = result.back().value();

  // Against a single right matrix, the rows of all the left ones make one product.
  const bool sharesRight = !op.left && (op.isPacked || signature.operands[1].shape.elementCount() == depth * columns);
  const Shape batches = sharesRight ? Shape{} : result.slice(0, -2);
  const std::int64_t rows = result.slice(batches.rank(), -1).elementCount();

  StagedInput input(signature.operands[0].shape, {}, schemeOf(op, signature), signature.encodingOf(0));
  std::vector<Product> products(batches.elementCount());
  for (std::int64_t batch = 0; batch < std::ssize(products); ++batch) {
    std::int64_t leftStart = 0;
    std::int64_t rightStart = 0;
    std::int64_t rest = batch;
    for (int axis = batches.rank() - 1; axis >= 0; rest /= batches[axis--].value()) {
      leftStart += rest % batches[axis].value() * left.strides[axis];
      rightStart += rest % batches[axis].value() * right.strides[axis];
    }
    Product& product = products[batch];
    product.pixels.addAxis(rows, sharesRight ? input.pixelSize() : left.strides[rowAxis], columns);
    product.segments = {leftStart};
    product.outputStart = batch * rows * columns;
    product.weights = {.segments = {rightStart},
                       .segmentLength = depth,
                       .rowStep = right.strides[rowAxis],
                       .columnStep = right.strides[rowAxis + 1],
                       .columns = columns};
  }
  if (sharesRight && !op.isPacked) {
    if (std::optional<Kernel> thin = fewRowsKernel(products[0], op.epilogue, signature)) return std::move(*thin);
  }
  return productKernel(std::move(input), std::move(products), op.epilogue, signature, op.isPacked);
}

Kernel prepare(const native::Pack& op, const Signature& /*signature*/) {
  const View& view = op.matrix;
  const WeightMatrix matrix{.segments = {0},
                            .segmentLength = view.shape[0].value(),
                            .rowStep = view.strides[0],
                            .columnStep = view.strides[1],
                            .columns = view.shape[1].value()};
  return {[layout = PackedLayout({matrix})](const Launch& launch) {
    layout.pack(launch.operand(0), nullptr, launch.result(), *launch.pool);
  }};
}

}  // namespace lamina::detail::cpu
