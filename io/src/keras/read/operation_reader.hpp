// Op nodes: Keras 3's own, and tf.keras' TFOpLambda and SlicingOpLambda, which become Keras 3's.
#pragma once

#include <lamina/layers/layer.hpp>

#include "keras/dialects/dialect.hpp"

namespace lamina::detail {

bool isOperation(const Config& object, const Dialect& dialect);

/// Null if lamina lacks the op. Its inputs are the tensors of its call, in the order of `referencesIn`.
LayerPtr readOperation(const Config& object);

}  // namespace lamina::detail
