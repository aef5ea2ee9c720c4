// A model's inputs from the files that people have. A file's kind is told from its content, but for a
// table's, whose name ends with ".csv" or ".tsv".
#pragma once

#include <lamina/io/image.hpp>
#include <lamina/models/model.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

LAMINA_BEGIN_PUBLIC
namespace lamina {

struct InputFileOptions {
  /// By default it is guessed from the model's first layers, and the guess is among the `notes`.
  std::optional<PixelScale> scale{};
};

/// What `loadInputs` gives: a batch for each input.
struct ModelInputs {
  Tensors tensors{};
  std::vector<std::string> notes{};        ///< What was done to make the files fit, for the user to check
  std::vector<std::string> sampleNames{};  ///< The files, if each is one image
};

/// There is a file for each input, or one `.npz` file for all. A model with one input takes any number of files, whose
/// samples are joined. Each is an array, a PNG or JPEG image or, for strings, text with a sample on each line. An array
/// that is one sample needs no batch axis. A table has one in each row, and "data.csv:a,b" chooses its columns. A
/// folder stands for the images or the text files in it.
ModelInputs loadInputs(const Model& model, const std::vector<std::filesystem::path>& files,
                       const InputFileOptions& options = {});

/// From an `.npy` file, a table, or an `.npz` file with one array. "data.npz:x" chooses among several, here and above.
Tensor loadArray(const std::filesystem::path& file);

/// The names of classes: one on each line or, in a ".json" file, a list or a map from indices.
std::vector<std::string> loadLabels(const std::filesystem::path& path);

}  // namespace lamina
LAMINA_END_PUBLIC
