// A model's optimizer, losses and metrics, as Keras saves them beside its architecture.
#pragma once

#include "models/compilation.hpp"

namespace lamina::detail {

/// From a `compile_config`, or the `training_config` of an .h5 file. It never throws for what lamina cannot train
/// with, since the model still predicts.
void readCompileConfig(const ConfigValue& saved, const Model& model);

/// Nothing if the model is not compiled, or if it came from a file with settings that lamina lacks.
std::optional<Config> writeCompileConfig(const Model& model);

}  // namespace lamina::detail
