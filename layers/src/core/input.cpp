#include <lamina/core/ops.hpp>
#include <lamina/layers/core.hpp>

#include "core/ids.hpp"
#include "core/tensor_access.hpp"
#include "engine/fields.hpp"
#include "layers/constant.hpp"
#include "layers/evaluation.hpp"

#include <algorithm>

namespace lamina {

using namespace detail;

Symbol Input(const Shape& shape, const InputOptions& options) {
  const TensorType type{Shape{options.batchSize} + shape, options.dtype};
  if (std::ranges::any_of(type.shape, [](Dim size) { return size.valueOr(0) < 0; })) {
    fail<ShapeError>("an input's sizes cannot be negative, but got {}. Use None for a size that varies", type.shape);
  }
  const InputLayer layer(type, options);
  LayerAccess::state(layer).built = true;
  return LayerAccess::link(layer, {}, {}, {{TensorAccess::abstract(type)}, {std::nullopt}})[0];
}

void InputLayer::describe(Fields& fields) {
  std::string dtype(lamina::toString(type_.dtype));
  fields("batch_shape", type_.shape);
  fields("dtype", dtype);
  fields.extension("optional", optional_, false);
}

Tensor InputLayer::transform(const Tensor& x, Context& context) const {
  if (optional_ && isLeftOut(x)) return x;
  // As in Keras, any batch size will do, and a last axis of size 1 may be missing or extra.
  Shape expected = type_.shape.with(0, None);
  if (Evaluation::of(context).states.isStreaming && expected.rank() > 1) expected[1] = None;  // a piece has any length
  Tensor fitted = x;
  if (x.rank() == expected.rank() + 1 && x.shape().back() == 1) fitted = ops::squeeze(x, -1);
  if (x.rank() == expected.rank() - 1 && expected.back() == 1) fitted = ops::expandDims(x, -1);
  if (!fitted.shape().isCompatibleWith(expected)) {
    fail<ShapeError>("expected the shape {}, but got {}", type_.shape, x.shape());
  }

  // What this input knows of the sizes holds for the layers after it, which may have been built on that.
  Shape known = fitted.shape();
  for (int axis = 1; axis < known.rank(); ++axis) known[axis] = known[axis].isKnown() ? known[axis] : expected[axis];
  return toIds(known == fitted.shape() ? fitted : ops::reshape(fitted, known), type_.dtype);
}

}  // namespace lamina
