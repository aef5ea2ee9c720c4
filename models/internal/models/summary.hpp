#pragma once

#include <lamina/models/model.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace lamina::detail {

struct LayerSummary {
  std::string name;
  std::string className;
  Shapes outputShapes;  ///< Of its first call in the model. Empty if the model has no input shape yet
  std::int64_t params;
  std::vector<std::string> inbound;
};

std::vector<LayerSummary> summarizeLayers(const Model& model);

}  // namespace lamina::detail
