#pragma once

#include <lamina/io/load.hpp>

#include "keras/read/description.hpp"
#include "keras/weights/weights.hpp"

namespace lamina::detail {

struct ReadModel {
  Model model;
  SavedTraits traits;
  bool storesDeviations = false;
  bool isFromLamina = false;
  bool hasOwnWeights = false;  ///< They come from the same file, and so have its layers' names
  int generation = 3;
  bool hasNewHead = false;  ///< For which a preset has no weights
};

ReadModel readModel(const ModelDescription& saved, const LoadOptions& options);

/// One saved layer by itself. Null if lamina cannot read it.
LayerPtr tryToReadLayer(const Config& object, const Dialect& dialect, LoadOptions options);

struct SketchedModel {
  Model model;
  bool hasUnknownLayers;
};

/// See keras/read/sketch.hpp.
SketchedModel sketchModel(const ModelDescription& saved, const LoadOptions& options);

}  // namespace lamina::detail
