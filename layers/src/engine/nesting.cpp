#include "layers/nesting.hpp"

#include "core/fail.hpp"
#include "layers/registry.hpp"
#include "layers/state.hpp"
#include "layers/vocabulary.hpp"

#include <algorithm>
#include <unordered_map>

namespace lamina::detail {
namespace {

class DepthGauge {
 public:
  explicit DepthGauge(const LayerState* holder) : holder_(holder) {}

  /// Of a layer that holds these, and is itself inside `above` others.
  int depthAround(const Layers& inner, int above) {
    int deepest = 0;
    for (const LayerPtr& layer : inner) {
      if (layer) deepest = std::max(deepest, depthOf(*layer, above + 1));
    }
    return deepest + 1;
  }

 private:
  int depthOf(const Layer& layer, int above) {
    const LayerState* state = &LayerAccess::state(layer);
    if (state == holder_) fail<ValueError>("{} cannot contain itself", label(layer));
    const auto known = depths_.find(state);
    if (above + (known != depths_.end() ? known->second : 1) > maxNesting) {
      fail<ValueError>("layers may be nested at most {} deep", maxNesting);
    }
    if (known != depths_.end()) return known->second;
    const int depth = depthAround(layersInside(layer), above);
    return depths_[state] = depth;
  }

  const LayerState* holder_;
  std::unordered_map<const LayerState*, int> depths_;
};

}  // namespace

Layers layersInside(const Layer& layer) {
  Layers inner;
  const bool isBuiltIn = dynamic_cast<const BuiltInLayer*>(&layer) != nullptr;
  if (isBuiltIn && !layer.isBuilt() && Vocabulary::of(layer) == nullptr) {
    configOf(layer, [&](const Layer& held) { return inner.push_back(held.share()), ConfigValue(); });
    return inner;
  }
  LayerState& state = LayerAccess::state(layer);
  const std::scoped_lock lock(state.mutex);
  for (const LayerState::Sublayer& sublayer : state.sublayers) inner.push_back(sublayer.layer);
  return inner;
}

void checkNesting(const Layers& inner, const LayerState* holder) { DepthGauge(holder).depthAround(inner, 0); }

LayerPtr holdLayer(const Layer& inner) {
  LayerPtr handle = inner.share();
  checkNesting({handle});
  return handle;
}

}  // namespace lamina::detail
