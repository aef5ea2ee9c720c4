#include "engine/building.hpp"

#include <lamina/layers/built_in.hpp>

#include "layers/nesting.hpp"
#include "layers/state.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

std::uint64_t nextBuildNumber() {
  static std::atomic<std::uint64_t> last;
  return ++last;
}

}  // namespace

void prepare(const Layer& layer, const Shapes& inputs) {
  LayerAccess::checkInputs(layer, inputs);
  LayerState& state = LayerAccess::state(layer);
  const std::scoped_lock lock(state.mutex);
  if (state.built) return;
  LayerState declared;  // so that a `build` that throws leaves nothing behind
  Builder builder = LayerAccess::builderOf(declared);
  layer.build(inputs, builder);
  if (dynamic_cast<const BuiltInLayer*>(&layer) == nullptr) {  // those declare theirs in Keras' order
    std::ranges::stable_partition(declared.variables, [](const VariablePtr& own) { return own->options().trainable; });
  }
  for (LayerState::Sublayer& inner : declared.sublayers) {
    if (state.cloneInner) {
      LayerPtr& standIn = state.standIns[LayerAccess::sharedState(*inner.layer)];
      inner.layer = standIn = state.cloneInner(*inner.layer);
    }
    checkNesting({inner.layer}, &state);
    if (!state.trainable && !LayerAccess::state(*inner.layer).keepsOwnFlag) inner.layer->setTrainable(false);
  }
  state.buildNumber = nextBuildNumber();
  state.builtFor = inputs;
  state.variables = std::move(declared.variables);
  declareLora(layer);
  state.sublayers.insert(state.sublayers.end(), declared.sublayers.begin(), declared.sublayers.end());
  state.built = true;
}

BuildMark::BuildMark() : number_(nextBuildNumber()) {}

void BuildMark::unbuild(const Layer& layer) const {
  LayerState& state = LayerAccess::state(layer);
  const std::scoped_lock lock(state.mutex);
  if (state.buildNumber < number_ || LayerAccess::isModel(layer)) return;
  for (const LayerState::Sublayer& inner : state.sublayers) unbuild(*inner.layer);
  state.built = false;
  state.variables.clear();
  if (layer.className() != "Sequential") state.sublayers.clear();  // whose layers were added, not declared
}

}  // namespace lamina::detail
