#include "models/layer_paths.hpp"

#include "core/fail.hpp"
#include "core/spelling.hpp"

namespace lamina::detail {

std::vector<std::size_t> findLayers(const std::vector<LayerPath>& layers, std::string_view wanted) {
  std::vector<std::string> known;
  for (const auto key : {&LayerPath::path, &LayerPath::name}) {
    std::vector<std::size_t> found;
    for (std::size_t index = 0; index < layers.size(); ++index) {
      if (known.emplace_back(layers[index].*key) == wanted) found.push_back(index);
    }
    if (!found.empty()) return found;
  }
  fail<ValueError>("the model has no layer named {}{}", quote(wanted), didYouMean(wanted, known));
}

void refuseAmbiguous(const LayerPath& first, const LayerPath& second) {
  fail<ValueError>("several layers are named {}: give a path, such as {} or {}", quote(first.name), quote(first.path),
                   quote(second.path));
}

}  // namespace lamina::detail
