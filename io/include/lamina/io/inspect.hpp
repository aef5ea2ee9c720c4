// Looking into a file, also one that cannot run, and drawing what is found.
#pragma once

#include <lamina/io/load.hpp>
#include <lamina/models/summary.hpp>

#include <cstddef>
#include <filesystem>
#include <span>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// Where `loadModel` would throw for a layer that lamina lacks, or for shapes that clash, this lists that among the
/// `problems` and tells all else that can be known. It reads no weights, except to check `options.weights`. Of a
/// file with weights alone, it lists those.
ModelSummary summarize(const std::filesystem::path& path, const LoadOptions& options = {});
/// The same from a file's content.
ModelSummary summarize(std::span<const std::byte> content, const LoadOptions& options = {});

/// Writes the format that the name ends with: ".dot" or ".gv", or else ".svg" or ".png", which need Graphviz's `dot`
/// on the PATH.
void savePlot(const ModelSummary& summary, const std::filesystem::path& path, const PlotOptions& options = {});

}  // namespace lamina
LAMINA_END_PUBLIC
