#include "models/subclasses.hpp"

#include "core/outline.hpp"
#include "core/tensor_access.hpp"
#include "models/model_graph.hpp"

#include <lamina/models/sequential.hpp>

#include <algorithm>
#include <atomic>

namespace lamina::detail {
namespace {

std::uint64_t nextObjectNumber() {
  static std::atomic<std::uint64_t> latest;
  return ++latest;
}

bool areTheSame(const Tensors& left, const Tensors& right) {
  return std::ranges::equal(left, right, [](const Tensor& one, const Tensor& other) {
    return TensorAccess::graph(one) == TensorAccess::graph(other) &&
           TensorAccess::node(one) == TensorAccess::node(other);
  });
}

bool onlyRunsGraph(const Model& model, bool training) {
  Outline outline;
  const auto standFor = [&](const Symbols& symbols) {
    Tensors tensors;
    for (const Symbol& symbol : symbols) tensors.push_back(outline.input(symbol.type()));
    return tensors;
  };
  const Tensors inputs = standFor(model.inputs());
  const Tensors outputs = standFor(model.outputs());
  const int size = outline.size();
  Evaluation evaluation = Evaluation::ofShapes();
  evaluation.graphStandIn = [&](const Tensors& given) {
    return areTheSame(given, inputs) ? outputs : placeholders(shapesOf(outputs));
  };
  const Tensors results = evaluation.call(model, inputs, {}, {}, training).values;
  return areTheSame(results, outputs) && outline.size() == size && evaluation.measures.losses.empty();
}

}  // namespace

ObjectNumber::ObjectNumber() noexcept : value_(nextObjectNumber()) {}

ObjectNumber& ObjectNumber::operator=(const ObjectNumber& other) noexcept {
  if (this != &other) value_ = nextObjectNumber();
  return *this;
}

std::uint64_t variantOf(const Model& model) {
  return typeid(model) == typeid(Model) || typeid(model) == typeid(Sequential) ? 0 : ModelGraph::numberOf(model);
}

MaskedTensors runModel(const Model& model, Evaluation& evaluation, const Tensors& inputs, bool training) {
  // Calling it would come to the same, but put its name in front of every error.
  if (variantOf(model) == 0 && !LayerAccess::state(model).common.activityRegularizer) {
    return ModelGraph::of(model).run(evaluation, inputs, {}, training);
  }
  MaskedTensors results = evaluation.call(model, inputs, {}, {}, training);
  if (results.values.size() != model.outputs().size()) {
    fail<ValueError>("{} has {}, but its `forward` gives {}", label(model), countOf(model.outputs().size(), "output"),
                     results.values.size());
  }
  return results;
}

bool overridesForward(const Model& model) {
  if (variantOf(model) == 0 || !model.isBuilt()) return false;
  try {
    return !onlyRunsGraph(model, false) || !onlyRunsGraph(model, true);
  } catch (const Error&) {
    return true;  // Model's own would not have failed
  }
}

const Model* asGraph(const Layer& layer) {
  const auto* model = dynamic_cast<const Model*>(&layer);
  return model != nullptr && !overridesForward(*model) ? model : nullptr;
}

void checkIsGraph(const Model& model, std::string_view cannot) {
  if (overridesForward(model)) fail<ValueError>("{} overrides `forward`, so lamina cannot {}", label(model), cannot);
}

}  // namespace lamina::detail
