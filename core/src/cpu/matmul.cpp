#include "cpu/product.hpp"

namespace lamina::detail::cpu {

Kernel prepare(const op::MatMul& op, const Signature& signature) {
  const Shape& left = signature.operands[0].shape;
  const Shape& right = signature.operands[1].shape;
  const Shape& result = signature.result.shape;
  const std::int64_t depth = left.back().value();
  const std::int64_t columns = result.back().value();

  // Against a single right matrix, the rows of all the left ones make one product.
  const Shape batches = right.slice(0, -2).elementCount() == 1 ? Shape{} : result.slice(0, -2);
  const std::int64_t rows = result.slice(batches.rank(), -1).elementCount();
  const Strides leftStrides = broadcastStrides(left, result.rank());
  const Strides rightStrides = broadcastStrides(right, result.rank());

  std::vector<Product> products(batches.elementCount());
  for (std::int64_t batch = 0; batch < std::ssize(products); ++batch) {
    std::int64_t leftStart = 0;
    std::int64_t rightStart = 0;
    std::int64_t rest = batch;
    for (int axis = batches.rank() - 1; axis >= 0; rest /= batches[axis--].value()) {
      leftStart += rest % batches[axis].value() * leftStrides[axis];
      rightStart += rest % batches[axis].value() * rightStrides[axis];
    }
    Product& product = products[batch];
    product.pixels.addAxis(rows, depth, columns);
    product.segments = {leftStart};
    product.outputStart = batch * rows * columns;
    product.weights = {.segments = {rightStart}, .segmentLength = depth, .rowStep = columns, .columns = columns};
  }
  return productKernel(PaddedInput(left), std::move(products), op.epilogue, signature);
}

}  // namespace lamina::detail::cpu
