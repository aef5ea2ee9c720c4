// What regularizers and constraints compute. Those of a class that lamina lacks throw ValueError.
#pragma once

#include <lamina/layers/layer.hpp>

namespace lamina::detail {

Tensor penalty(const Regularizer& regularizer, const Tensor& x);
Tensor constrain(const Constraint& constraint, const Tensor& weight);

/// The one for the layer's outputs, if it has one.
Regularizer activityRegularizerOf(const Layer& layer);

}  // namespace lamina::detail
