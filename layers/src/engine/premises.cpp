#include "layers/premises.hpp"

#include <algorithm>

namespace lamina::detail {

void Premises::addConstant(const StatePartPtr& part, std::int64_t bytes) {
  constants_.push_back({part, part->version(), bytes});
}

void Premises::addLayer(const Layer& layer) {
  const std::shared_ptr<LayerState>& state = LayerAccess::sharedState(layer);
  if (!state->variables.empty()) settings_.push_back({state, state->trainable, state->loraEdition});
}

bool Premises::hold() const {
  const auto isSeen = [](const Constant& constant) {
    const auto part = constant.part.lock();
    return part && part->version() == constant.version;
  };
  const auto areInForce = [](const Settings& settings) {
    const auto layer = settings.layer.lock();
    return layer && layer->trainable == settings.trainable && layer->loraEdition == settings.loraEdition;
  };
  return std::ranges::all_of(constants_, isSeen) && std::ranges::all_of(settings_, areInForce);
}

bool Premises::areOutdated() const {
  const auto hasChanged = [](const Constant& constant) {
    const auto part = constant.part.lock();
    return !part || part->latestVersion() != constant.version;
  };
  // Not `trainable`, which a GAN sets back and forth.
  const auto areGone = [](const Settings& settings) {
    const auto layer = settings.layer.lock();
    return !layer || layer->loraEdition != settings.loraEdition;
  };
  return std::ranges::any_of(constants_, hasChanged) || std::ranges::any_of(settings_, areGone);
}

}  // namespace lamina::detail
