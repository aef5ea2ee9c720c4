#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace lamina::detail {

enum class SampleKind : std::uint8_t { Image, Text };

/// The files of that kind at any depth, by their names' endings, sorted, and without the hidden ones. Throws IoError if
/// the folder cannot be read, and FormatError if it has none.
std::vector<std::filesystem::path> samplesIn(const std::filesystem::path& folder, SampleKind kind);

}  // namespace lamina::detail
