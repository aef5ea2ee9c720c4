#include "models/profile.hpp"

#include <algorithm>

namespace lamina::detail {

std::vector<LayerProfile> profileOf(const std::vector<StepProfile>& steps, bool splitsKernels) {
  std::vector<LayerProfile> layers;
  // Each call of a layer has an origin of its own.
  std::map<std::pair<Trace::Origin, std::string_view>, std::size_t> places;
  for (const StepProfile& step : steps) {
    const auto [place, isNew] = places.emplace(std::pair(step.origin, splitsKernels ? step.kernel : ""), layers.size());
    LayerProfile& layer = isNew ? layers.emplace_back() : layers[place->second];
    if (isNew && step.origin) layer.layer = *step.origin;
    if (std::ranges::count(layer.kernels, step.kernel) == 0) layer.kernels.emplace_back(step.kernel);
    layer.flops += step.flops;
    layer.seconds += step.seconds;
  }
  return layers;
}

}  // namespace lamina::detail
