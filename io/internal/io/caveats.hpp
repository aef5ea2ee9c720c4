// What a command should tell of a model, though it succeeds.
#pragma once

#include <lamina/models/model.hpp>

#include <string>
#include <vector>

namespace lamina::detail {

/// The layers that run from a trace, which fixes their mode and leaves out any losses that they add.
std::vector<std::string> tracedLayersIn(const Model& model);

/// The layers for which stock Keras refuses a file with this config.
std::vector<std::string> layersBeyondKeras(const Config& config);

}  // namespace lamina::detail
