#include "io/model_file.hpp"

#include "containers/container.hpp"
#include "keras/read/description.hpp"
#include "keras/read/replacements.hpp"

#include <algorithm>

namespace lamina::detail {

bool holdsWeights(const std::filesystem::path& path) {
  const Source source(path);
  return reading(source, [&] { return source.kind() != Source::Kind::Json; });
}

bool holdsLayer(const std::filesystem::path& path, std::string_view layer) {
  const Source source(path);
  return reading(source, [&] {
    const ModelDescription saved = parseDescription(readSavedConfig(source), {});
    return std::ranges::any_of(SavedLayers(saved.object).paths,
                               [&](const LayerPath& found) { return found.path == layer || found.name == layer; });
  });
}

}  // namespace lamina::detail
