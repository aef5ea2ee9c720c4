// Writing files in Keras 3's formats. A file appears whole or not at all: an old one survives any failure.
#pragma once

#include <lamina/models/train_step.hpp>

#include <filesystem>
#include <string>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// Saves in the format that the name ends with: ".keras", ".h5" or ".hdf5" for the whole model, ".json" for its
/// architecture, or ".weights.h5" for its weights.
void saveModel(const Model& model, const std::filesystem::path& path);

/// Saves the weights alone. As in Keras, the name must end with ".weights.h5".
void saveWeights(const Model& model, const std::filesystem::path& path);

/// The architecture, for Keras' `model_from_json` or for `modelFromJson`.
std::string modelToJson(const Model& model);

/// The weights of a step's layers, with its optimizer's state and learning rate, in a file that only `loadCheckpoint`
/// reads.
void saveCheckpoint(const TrainStep& step, const std::filesystem::path& path);

/// Restores all of that or, on any error, none. The step must have layers of the same shapes, which are built, and an
/// optimizer of the same kind.
void loadCheckpoint(TrainStep& step, const std::filesystem::path& path);

}  // namespace lamina
LAMINA_END_PUBLIC
