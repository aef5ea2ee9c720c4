#include <lamina/layers/preprocessing.hpp>

#include "engine/fields.hpp"
#include "layers/evaluation.hpp"
#include "layers/naming.hpp"
#include "layers/nesting.hpp"

#include <map>

namespace lamina {

using namespace detail;

Pipeline::Pipeline(std::initializer_list<AnyLayer> layers, const LayerOptions& options) : LayerOf(options.name) {
  for (const AnyLayer& layer : layers) layers_.push_back(layer.handle);
  checkNesting(layers_);
}

Pipeline::Pipeline(Layers layers, const LayerOptions& options) : LayerOf(options.name), layers_(std::move(layers)) {
  checkNesting(layers_);
}

void Pipeline::describe(Fields& fields) { fields.required("layers", layers_); }

void Pipeline::addWeights(const Shape& /*input*/, Builder& builder) const {
  std::map<std::string, long> counts;
  for (const LayerPtr& layer : layers_) {
    if (!layer) throw ValueError("one of its layers is null");
    const std::string stem = snakeCase(layer->className());
    builder.addLayer("layers/" + numberedName(stem, counts[stem]++), *layer);
  }
}

Tensor Pipeline::transform(const Tensor& x, Context& context) const {
  MaskedTensors current{{x}, context.masks()};
  for (const LayerPtr& layer : layers_) {
    current = Evaluation::of(context).call(*layer, current.values, current.masks, {}, context.training());
  }
  Evaluation::setOutputMasks(context, current.masks);
  return onlyOutput(*this, current.values, "a model");
}

}  // namespace lamina
