#pragma once

#include <lamina/layers/layer.hpp>

namespace lamina::detail {

/// The layer, or a handle to it that clips its results to the range of the integers that it is about to be called on.
/// lamina widens types such as uint8, so only the layers before it can tell that range.
LayerPtr fittedToIntegers(const Layer& layer, const Symbol& input);

}  // namespace lamina::detail
