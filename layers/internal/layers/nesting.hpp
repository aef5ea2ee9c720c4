// Layers inside layers. They are walked and destroyed by recursion, so their depth is bounded and they form no cycle.
#pragma once

#include <lamina/layers/layer.hpp>

namespace lamina::detail {

inline constexpr int maxNesting = 200;

/// Those directly inside it: the ones that it declared or, before it is built, the ones among its options.
Layers layersInside(const Layer& layer);

/// Throws ValueError if a layer that held these would be nested too deep, or if it is the `holder` and among them.
void checkNesting(const Layers& inner, const detail::LayerState* holder = nullptr);

}  // namespace lamina::detail
