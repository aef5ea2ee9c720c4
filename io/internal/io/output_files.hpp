// Saving in steps, for callers that check a name before they work, or whose several files should appear together.
#pragma once

#include <lamina/io/image.hpp>
#include <lamina/models/model.hpp>

#include "io/pending_file.hpp"

#include <cstdint>
#include <filesystem>
#include <string>

namespace lamina::detail {

enum class SaveFormat : std::uint8_t { Keras, LegacyH5, Json, Weights };

/// By the end of the name. Throws ValueError, listing the endings, for any other.
SaveFormat saveFormatOf(const std::filesystem::path& path);
/// Likewise, as Graphviz names it.
std::string plotFormatOf(const std::filesystem::path& path);

// Each result is closed, and has only to be committed.
/// `beyondKeras` is given the layers for which stock Keras will refuse the file.
PendingFile prepareModelFile(const Model& model, const std::filesystem::path& path,
                             std::vector<std::string>* beyondKeras = nullptr);
PendingFile prepareImageFile(const Tensor& image, const std::filesystem::path& path, const SaveImageOptions& options);

}  // namespace lamina::detail
