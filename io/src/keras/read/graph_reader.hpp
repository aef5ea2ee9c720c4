#pragma once

#include <lamina/models/model.hpp>

#include "keras/dialects/dialect.hpp"
#include "keras/read/sketch.hpp"

#include <optional>
#include <string>
#include <vector>

namespace lamina::detail {

/// One entry of a functional model's "layers".
struct GraphEntry {
  std::string name;  ///< By which the other entries refer to it
  LayerPtr layer;
  const Config* saved;
  std::optional<Symbol> input{};  ///< For an InputLayer
  bool replacesOperation = false;
};

/// Makes the calls that the entries record, and gives the model between the config's inputs and outputs.
Model connectGraph(const std::vector<GraphEntry>& entries, const Config& config, const Dialect& dialect,
                   const std::optional<Sketch>& sketch);

}  // namespace lamina::detail
