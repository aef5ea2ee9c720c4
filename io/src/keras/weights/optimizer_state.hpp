// An optimizer's variables in Keras 3's layout: the iteration count, the learning rate unless it follows a schedule,
// and then what it keeps for each trainable weight.
#pragma once

#include "files/hdf5_reader.hpp"
#include "files/hdf5_writer.hpp"
#include "models/compilation.hpp"

namespace lamina::detail {

/// Throws FormatError if it does not fit.
OptimizerState readOptimizerState(const Hdf5Reader& file, const Layer& layer, const Optimizer& optimizer);

/// The `layer` decides the order of the weights.
void writeOptimizerState(Hdf5Writer& file, const Layer& layer, const Optimizer& optimizer, OptimizerState state);

/// For a compiled model from a `.keras` file of Keras 3. A state that does not fit is no error until it is trained.
void resumeOptimizer(const Hdf5Reader& file, const Model& model, Change& change);

/// The same from an `.h5` file, or from Keras 2. As there, the optimizer starts afresh if its state does not fit.
void resumeOldOptimizer(const Hdf5Reader& file, const Model& model, Change& change);

}  // namespace lamina::detail
