// An optimizer's variables in Keras 3's layout: the iteration count, the learning rate unless it follows a schedule,
// and then what it keeps for each trainable weight.
#pragma once

#include "files/hdf5_reader.hpp"
#include "files/hdf5_writer.hpp"
#include "models/compilation.hpp"

namespace lamina::detail {

/// For a compiled model. A state that does not fit is no error until it is trained.
void readOptimizerState(const Hdf5Reader& file, const Model& model, Change& change);

/// The `model` decides the order of the weights.
void writeOptimizerState(Hdf5Writer& file, const Model& model, const Optimizer& optimizer, OptimizerState state);

}  // namespace lamina::detail
