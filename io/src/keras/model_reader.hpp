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
};

/// From a model's JSON, and the Keras `version` that its container states.
ReadModel readModel(std::string_view json, const std::optional<std::string>& version, const LoadOptions& options);

}  // namespace lamina::detail
