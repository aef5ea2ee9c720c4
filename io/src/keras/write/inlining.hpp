// Keras cannot reload a layer that two models share, so such models are merged into the one around them.
#pragma once

#include <lamina/models/model.hpp>

#include "layers/state.hpp"

#include <set>
#include <string>

namespace lamina::detail {

struct Inlining {
  explicit Inlining(const Model& outermost);

  std::set<const LayerState*> models;
  std::set<std::string> ambiguousNames;  ///< Of several layers, which may now come to be in one model
};

}  // namespace lamina::detail
