#include "io/model_file.hpp"

#include "containers/container.hpp"
#include "keras/read/architecture.hpp"
#include "keras/read/replacements.hpp"

namespace lamina::detail {

bool holdsWeights(const std::filesystem::path& path) {
  const Source source = locateModel(path);
  return reading(source, [&] { return Container::open(source)->holdsWeights(); });
}

bool holdsLayer(const std::filesystem::path& path, std::string_view layer) {
  const Source source = locateModel(path);
  return reading(source, [&] {
    const ModelDescription saved = describe(Container::open(source)->architecture(), {});
    return !SavedLayers(saved.object).findAll(layer).empty();
  });
}

}  // namespace lamina::detail
