#include "inspection/walk.hpp"

#include "models/layer_paths.hpp"
#include "models/subclasses.hpp"

namespace lamina::detail {
namespace {

ModelGraph::Caller callerFor(Evaluation& evaluation, const Visitor& visit, const std::string& outer) {
  return [&evaluation, &visit, outer](const ModelGraph::StepCall& call) {
    const Layer& layer = *call.step->layer;
    const std::string path = joinPath(outer, layer.name());
    MaskedTensors results =
        asGraph(layer) != nullptr ? call.enter(callerFor(evaluation, visit, path)) : call.make(evaluation);
    visit(path, layer, results.values);
    return results;
  };
}

}  // namespace

Tensors walk(const Model& model, Evaluation& evaluation, const Tensors& inputs, const Visitor& visit) {
  checkIsGraph(model, "follow it layer by layer");
  return ModelGraph::of(model).run(inputs, {}, false, callerFor(evaluation, visit, "")).values;
}

std::vector<TensorType> smallestBatch(const Model& model) {
  std::vector<TensorType> types;
  for (const Symbol& input : model.inputs()) {
    types.push_back({input.shape().with(0, input.shape()[0].valueOr(1)), input.dtype()});
  }
  return types;
}

}  // namespace lamina::detail
