// What a model's file has, short of loading it.
#pragma once

#include <filesystem>
#include <string_view>

namespace lamina::detail {

/// False for a JSON config.
bool holdsWeights(const std::filesystem::path& path);

/// Whether a layer has that path or name, or is of that class or function.
bool holdsLayer(const std::filesystem::path& path, std::string_view layer);

}  // namespace lamina::detail
