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

/// KerasHub's default for a text preprocessor.
inline int usualSequenceLength(bool isCausal) { return isCausal ? 1024 : 512; }

Preprocessed readPreprocessor(const Config& object, const HubFamily& family, const Model& backbone,
                              const HubReading& reading);

}  // namespace lamina::detail
