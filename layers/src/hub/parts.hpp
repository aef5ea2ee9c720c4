// What KerasHub's layers share. Their inner layers are declared under the names of Python's attributes.
#pragma once

#include <lamina/layers/layer.hpp>

#include <initializer_list>

namespace lamina::detail {

inline Tensor callPart(Context& context, std::string_view name, const Tensor& x) {
  return context.call(context.layer(name), x);
}

/// The call's options. Throws ValueError if it gives any that is not `taken`.
const ForwardOptions& optionsAmong(Context& context, std::initializer_list<std::string_view> taken);

/// Which keys each query may see, as (batch, 1 or queries, keys). A `padding` mask goes before the keys' `own`.
Mask visibleKeys(const Mask& own, const Mask& padding, const Mask& pairs);

/// Of so many steps, as int32 of (1 or batch, steps).
Tensor positionsOf(Dim steps, Context& context);

/// Turns the pairs of features of (batch, steps, ..., features), each by its frequency times the step's position.
Tensor rotated(const Tensor& x, const Tensor& positions, const std::vector<float>& frequencies);

/// `wavelength` to the power of -2 i / `denominator`, for each pair i of the features. Throws ShapeError unless those
/// are an even number.
std::vector<float> rotaryFrequencies(Dim features, double wavelength, Dim denominator);

/// The features that each head gets. Throws ShapeError if there are too few.
int featuresPerHead(Dim features, int heads);

}  // namespace lamina::detail
