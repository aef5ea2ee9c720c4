#pragma once

#include <lamina/io/load.hpp>

#include "weights/weights.hpp"

#include <optional>
#include <string>

namespace lamina::detail {

struct ReadModel {
  Model model;
  LayerOrder order;
  bool storesDeviations = false;
  bool isFromLamina = false;
  bool mayResume = false;  ///< The weights come from the same file, in which an optimizer would have Keras 3's layout
};

/// From a model's JSON, and the Keras `version` that its container states.
ReadModel readModel(std::string_view json, const std::optional<std::string>& version, const LoadOptions& options);

}  // namespace lamina::detail
