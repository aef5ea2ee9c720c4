#include <lamina/models/hub.hpp>

#include "core/fail.hpp"
#include "layers/state.hpp"
#include "models/hub_origin.hpp"

namespace lamina::hub {

using namespace detail;

namespace {

void findLoraTargets(const Layer& layer, Layers& targets) {
  for (const LayerState::Sublayer& inner : LayerAccess::state(layer).sublayers) {
    if (inner.layer->name() == "query" || inner.layer->name() == "value") targets.push_back(inner.layer);
    findLoraTargets(*inner.layer, targets);
  }
}

}  // namespace

Model backboneOf(const Model& model) {
  if (hubOriginOf(model) == nullptr) fail<ValueError>("the model {} is not one of KerasHub's", quote(model.name()));
  return backboneOfTask(model).value_or(model);
}

void enableLora(Model& model, int rank, const LoraOptions& options) {
  Model backbone = backboneOf(model);
  Layers targets;
  findLoraTargets(backbone, targets);
  if (targets.empty()) fail<ValueError>("{} has no attention to give LoRA to", label(backbone));
  for (const LayerPtr& target : targets) target->enableLora(rank, options);
  backbone.setTrainable(true);
  for (const LayerPtr& layer : backbone.layers()) layer->setTrainable(false);
  for (const LayerPtr& target : targets) target->setTrainable(true);
}

std::vector<std::int32_t> tokenize(const Model& task, std::string_view text) {
  const TextPreprocessor* preprocessor = textPreprocessorOf(task);
  if (preprocessor == nullptr) fail<ValueError>("the model {} has no tokenizer", quote(task.name()));
  return preprocessor->subwords().encode(text);
}

}  // namespace lamina::hub
