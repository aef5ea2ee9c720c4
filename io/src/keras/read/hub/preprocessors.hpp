#pragma once

#include "keras/read/hub/hub_reader.hpp"
#include "models/hub_origin.hpp"

namespace lamina::detail {

/// The start of a task's graph.
struct Preprocessed {
  Endpoints inputs;
  Symbols features;  ///< What the backbone takes
  HubOrigin origin{};
};

Preprocessed readPreprocessor(const Config& object, const HubFamily& family, const Model& backbone,
                              const HubReading& reading);

}  // namespace lamina::detail
