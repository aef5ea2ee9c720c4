#include "inference/batches.hpp"

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "layers/constant.hpp"
#include "models/model_graph.hpp"
#include "models/subclasses.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// The numbers of the inputs, but for the optional ones that are left out.
std::vector<std::size_t> givenInputs(const Model& model, const Tensors& inputs) {
  const ModelGraph& graph = ModelGraph::of(model);
  std::vector<std::size_t> given;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (!graph.isOptional({index, 0}) || !isLeftOut(inputs[index])) given.push_back(index);
  }
  return given;
}

}  // namespace

std::optional<std::int64_t> sampleCount(const Model& model, const Tensors& inputs) {
  const std::vector<std::size_t> given = givenInputs(model, inputs);
  const auto hasFreeBatch = [](const Symbol& symbol) { return symbol.shape().rank() > 0 && symbol.shape()[0] == None; };
  const auto matchesFirst = [&](std::size_t index) {
    return inputs[index].rank() > 0 && inputs[index].shape()[0] == inputs[given[0]].shape()[0];
  };
  const ModelGraph& graph = ModelGraph::of(model);
  const bool splits = !given.empty() && std::ranges::all_of(given, matchesFirst) &&
                      std::ranges::all_of(graph.inputs().symbols(), hasFreeBatch) &&
                      std::ranges::all_of(graph.outputs().symbols(), hasFreeBatch);
  return splits ? std::optional(inputs[given[0]].shape()[0].value()) : std::nullopt;
}

void checkSampleCountsMatch(const Model& model, const Tensors& inputs) {
  if (inputs.size() != ModelGraph::of(model).inputs().symbols().size()) return;
  const std::vector<std::size_t> given = givenInputs(model, inputs);
  for (const std::size_t index : given) {
    if (index != given[0] && model.inputs()[index].shape().front() == model.inputs()[given[0]].shape().front() &&
        inputs[index].shape().front() != inputs[given[0]].shape().front()) {
      const std::vector<std::string> names = model.inputNames();
      fail<ShapeError>("the input {} has {} samples, but {} has {}", quote(names[given[0]]),
                       inputs[given[0]].shape()[0], quote(names[index]), inputs[index].shape()[0]);
    }
  }
}

void buildFor(const Model& model, const Tensors& inputs) {
  if (model.isBuilt()) return;
  Tensors types;
  for (const Tensor& input : inputs) types.push_back(TensorAccess::abstract(input.type()));
  Evaluation::ofShapes().call(model, types, {}, {}, false);
}

std::vector<Dim> measureTexts(const Model& model, const Tensors& inputs) {
  if (std::ranges::count(inputs, DType::String, &Tensor::dtype) == 0) return {};
  Tensors batch;
  for (const Tensor& input : inputs) {
    batch.push_back(input.dtype() == DType::String ? input : TensorAccess::abstract(input.type()));
  }
  Evaluation evaluation = Evaluation::ofShapes();
  runModel(model, evaluation, batch);
  return evaluation.textLengths.settled();
}

}  // namespace lamina::detail
