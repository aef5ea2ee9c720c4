#include "models/hub_origin.hpp"

#include "models/model_graph.hpp"

namespace lamina::detail {

const HubOrigin* hubOriginOf(const Layer& layer) {
  const auto* model = dynamic_cast<const Model*>(&layer);
  return model != nullptr ? ModelGraph::of(*model).hubOrigin.get() : nullptr;
}

std::optional<Model> backboneOfTask(const Model& model) {
  for (const LayerPtr& layer : hubOriginOf(model) != nullptr ? model.layers() : Layers()) {
    if (hubOriginOf(*layer) != nullptr) return dynamic_cast<const Model&>(*layer);
  }
  return std::nullopt;
}

const TextPreprocessor* textPreprocessorOf(const Model& model) {
  if (hubOriginOf(model) == nullptr) return nullptr;
  for (const ModelGraph::Step& step : ModelGraph::of(model).steps()) {
    if (const auto* found = dynamic_cast<const TextPreprocessor*>(step.layer.get())) return found;
  }
  return nullptr;
}

const TextPreprocessor* causalPreprocessorOf(const Model& model) {
  const TextPreprocessor* found = textPreprocessorOf(model);
  return found != nullptr && found->packing().isCausal ? found : nullptr;
}

}  // namespace lamina::detail
