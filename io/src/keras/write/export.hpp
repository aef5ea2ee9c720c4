// What is saved is not quite the model itself, but one that Keras 3 computes the same numbers from.
#pragma once

#include <lamina/models/model.hpp>

#include "layers/variable.hpp"

#include <vector>

namespace lamina::detail {

/// A weight of a stand-in, which has the elements of the original's in another shape.
struct WeightCopy {
  VariablePtr original;
  VariablePtr standIn;
};

struct Exported {
  Model model;
  std::vector<WeightCopy> copies{};  ///< All its other weights are the original's own
  std::string obstacle{};            ///< Why nothing but its weights can be saved, if that is so

  void copyWeightsIn() const;
  /// Has a `change` of the stand-ins' weights change the originals' too.
  void copyWeightsBack(Change& change) const;
};

struct ExportOptions {
  bool forLegacyLayout = false;
  bool asFirstRelease = false;  ///< Orders the layers as lamina 0.1.0 did, to read the weights that it saved
};

/// Puts standard layers in the place of those that Keras 3 lacks or would run in another way. Where none would be
/// exact, the layer stays, with an option that makes Keras refuse it. The `model` is left as it is.
Exported forKeras3(const Model& model, const ExportOptions& options = {});

}  // namespace lamina::detail
