#pragma once

#include <lamina/models/model.hpp>

#include "models/layer_paths.hpp"

#include <functional>
#include <string>
#include <vector>

namespace lamina::detail {

/// One call of a layer, anywhere in a model.
struct CallSite {
  LayerPath layer;
  std::size_t outputCount;
};

/// In the order in which they run, and so a nested model's after those inside it.
std::vector<CallSite> callSitesOf(const Model& model);

/// A model with the same inputs, which gives the outputs of some of those calls, in order. It leaves `model` as it is.
Model tap(const Model& model, const std::vector<bool>& wanted);

}  // namespace lamina::detail
