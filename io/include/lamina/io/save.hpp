// Writing files in Keras 3's formats. A file appears whole or not at all: an old one survives any failure.
#pragma once

#include <lamina/models/model.hpp>

#include <filesystem>
#include <string>

namespace lamina {

/// Saves in the format that the name ends with: ".keras", ".h5" or ".hdf5" for the whole model, ".json" for its
/// architecture, or ".weights.h5" for its weights.
void saveModel(const Model& model, const std::filesystem::path& path);

/// Saves the weights alone. As in Keras, the name must end with ".weights.h5".
void saveWeights(const Model& model, const std::filesystem::path& path);

/// The architecture, for Keras' `model_from_json` or for `modelFromJson`.
std::string modelToJson(const Model& model);

}  // namespace lamina
