#include <lamina/models/summary.hpp>

#include <lamina/layers/built_in.hpp>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/outline.hpp"
#include "core/tensor_access.hpp"
#include "inspection/walk.hpp"
#include "layers/constant.hpp"
#include "layers/operation.hpp"
#include "layers/registry.hpp"
#include "layers/translation.hpp"
#include "models/layer_paths.hpp"
#include "models/subclasses.hpp"
#include "models/unknown_layer.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace lamina {

using namespace detail;

namespace {

using StepCall = ModelGraph::StepCall;

const Model* asModel(const Layer& layer) { return dynamic_cast<const Model*>(&layer); }
bool isUnknown(const Layer& layer) { return dynamic_cast<const UnknownLayer*>(&layer) != nullptr; }
const TranslatedLayer* asTranslated(const Layer& layer) { return dynamic_cast<const TranslatedLayer*>(&layer); }
bool isUnknownTensor(const Tensor& tensor) { return tensor.type() == unknownType; }

std::string familyOf(const Layer& layer) {
  if (layer.className() == "InputLayer") return "input";
  if (asModel(layer) != nullptr) return "model";
  if (dynamic_cast<const Operation*>(&layer) != nullptr) return "operation";
  return std::string(dynamic_cast<const BuiltInLayer*>(&layer) != nullptr ? familyOfClass(layer.className())
                                                                          : "custom");
}

bool hasKnownWeights(const Layer& layer) {
  if (isUnknown(layer)) return layer.className() == "InputLayer" || layer.className().ends_with("Lambda");
  if (const Model* model = asModel(layer)) {
    return std::ranges::all_of(model->layers(), [](const LayerPtr& inner) { return hasKnownWeights(*inner); });
  }
  return layer.isBuilt() || asTranslated(layer) != nullptr;
}

/// Empty if there is none to show.
std::string formulaOf(const Layer& layer, const MaskedTensors& inputs) try {
  return asTranslated(layer) != nullptr ? asTranslated(layer)->formulaFor(inputs.values, inputs.masks) : "";
} catch (const Error&) {
  return "";
}

/// The rows of one call of one model.
class Sheet {
 public:
  explicit Sheet(const Model& model) : model_(&model), graph_(&ModelGraph::of(model)), types_(graph_->steps().size()) {
    layers_ = model.layers();
    if (graph_->isSequential() && graph_->isWired()) layers_.insert(layers_.begin(), graph_->steps()[0].layer);
    for (const ModelGraph::Step& step : graph_->steps()) {
      if (ConstantLayer::valueOf(*step.layer) != nullptr) layers_.push_back(step.layer);
    }
    for (const LayerPtr& layer : layers_) {
      rows_.emplace(&LayerAccess::state(*layer), summary_.layers.size());
      summary_.layers.push_back({layer->name(), layer->className(), familyOf(*layer)});
    }
  }

  LayerSummary& rowOf(const Layer& layer) { return summary_.layers[rows_.at(&LayerAccess::state(layer))]; }

  void record(const ModelGraph::Step& step, const Tensors& outputs) {
    std::vector<TensorType>& types = types_[&step - graph_->steps().data()];
    for (const Tensor& output : outputs) types.push_back(output.type());
    LayerSummary& row = rowOf(*step.layer);
    if (row.inbound.empty() && std::ranges::none_of(outputs, isUnknownTensor)) row.outputShapes = shapesOf(outputs);
    std::size_t input = 0;
    for (const ModelGraph::Value& operand : operandsOf(step.inputs, step.arguments)) {
      row.inbound.push_back(connection(operand, input++));
    }
  }

  /// Only now have the layers been built.
  ModelSummary finish() {
    summary_.name = model_->name();
    summary_.className = model_->className();
    for (const LayerPtr& layer : layers_) {
      if (hasKnownWeights(*layer)) rowOf(*layer).params = layer->paramCount();
    }
    if (std::ranges::all_of(summary_.layers, [](const LayerSummary& row) { return row.params.has_value(); })) {
      countWeights();
    }
    if (!graph_->isWired()) return std::move(summary_);
    for (const std::string& name : model_->inputNames()) {
      summary_.inputs.push_back({name, connection({summary_.inputs.size(), 0})});
    }
    for (const std::string& name : model_->outputNames()) {
      summary_.outputs.push_back({name, connection(graph_->outputValues()[summary_.outputs.size()])});
    }
    return std::move(summary_);
  }

 private:
  Connection connection(const ModelGraph::Value& value, std::size_t input = 0) const {
    const TensorType& type = types_[value.step].at(value.output);
    return {graph_->steps()[value.step].layer->name(), value.output, input,
            type == unknownType ? std::nullopt : std::optional(type)};
  }

  void countWeights() {
    summary_.totalParams = model_->paramCount();
    summary_.trainableParams = model_->trainableParamCount();
    Dim bytes = 0;
    for (const HeldVariable& held : variablesOf(*model_)) bytes = bytes + byteCount(held.variable->type());
    summary_.weightBytes = bytes.value();
  }

  const Model* model_;
  const ModelGraph* graph_;
  Layers layers_;
  std::unordered_map<const LayerState*, std::size_t> rows_;
  std::vector<std::vector<TensorType>> types_;  // by step
  ModelSummary summary_;
};

/// Infers the shapes in a model, and goes on past the layers that cannot run.
class Survey {
 public:
  /// By the layer's path, what its calls have cost.
  using Flops = std::unordered_map<std::string, double>;

  explicit Survey(const Flops& flops) : flops_(&flops) {}

  ModelSummary of(const Model& model) {
    Sheet sheet(model);
    if (model.isBuilt()) {
      Tensors inputs;
      for (const Symbol& input : model.inputs()) inputs.push_back(TensorAccess::abstract(input.type()));
      ModelGraph::of(model).run(inputs, {}, false, callerFor(sheet, {}));
    }
    ModelSummary summary = sheet.finish();
    summary.problems = std::move(problems_);
    return summary;
  }

 private:
  /// The nested models around a step.
  struct Nesting {
    std::string path;
    std::string labels;
    const StepCall* call = nullptr;  ///< Of the innermost
  };

  ModelGraph::Caller callerFor(Sheet& sheet, const Nesting& nesting) {
    return [this, &sheet, nesting](const StepCall& call) {
      const Layer& layer = *call.step->layer;
      const std::size_t failuresBefore = failures_;
      MaskedTensors results = attempt(call, sheet.rowOf(layer), nesting);
      sheet.record(*call.step, results.values);
      LayerSummary& row = sheet.rowOf(layer);
      row.hasProblem = row.hasProblem || failures_ != failuresBefore;
      const auto flops = flops_->find(joinPath(nesting.path, row.name));
      if (flops != flops_->end() && !std::isnan(flops->second)) row.flops = flops->second;
      return results;
    };
  }

  MaskedTensors attempt(const StepCall& call, LayerSummary& row, const Nesting& nesting) {
    const Layer& layer = *call.step->layer;
    const bool isInput = call.step->inputs.empty();
    if (isInput && isUnknown(layer)) return call.operands;
    const bool lacksShapes = std::ranges::any_of(operandsOf(call.operands.values, call.options), isUnknownTensor);
    if (lacksShapes && asModel(layer) == nullptr && !isUnknown(layer)) return recorded(*call.step);
    try {
      MaskedTensors results = asGraph(layer) != nullptr ? enter(call, row, nesting) : call.make(evaluation_);
      ModelGraph::checkOutputCount(*call.step, results);
      if (row.formula.empty()) row.formula = formulaOf(layer, call.operands);
      return std::ranges::any_of(results.values, isUnknownTensor) ? recorded(*call.step) : results;
    } catch (const Error& error) {
      std::string problem = nesting.labels + error.what();
      if (isInput && nesting.call != nullptr) problem += describeOrigins(nesting.call->origins());
      if (!row.hasProblem) problems_.push_back(std::move(problem));
      ++failures_;
      trustsRecords_ =
          trustsRecords_ &&
          (isUnknown(layer) || (asTranslated(layer) != nullptr && dynamic_cast<const ShapeError*>(&error) == nullptr));
      return recorded(*call.step);
    }
  }

  MaskedTensors enter(const StepCall& call, LayerSummary& row, const Nesting& outer) {
    const Model& model = *asModel(*call.step->layer);
    Sheet sheet(model);
    MaskedTensors results =
        call.enter(callerFor(sheet, {joinPath(outer.path, row.name), outer.labels + label(model) + ": ", &call}));
    if (!row.model) row.model = std::make_shared<const ModelSummary>(sheet.finish());
    return results;
  }

  MaskedTensors recorded(const ModelGraph::Step& step) const {
    MaskedTensors results{{}, Masks(step.outputs.size())};
    for (const TensorType& type : step.outputs) {
      results.values.push_back(TensorAccess::abstract(trustsRecords_ ? type : unknownType));
    }
    return results;
  }

  const Flops* flops_;
  Evaluation evaluation_ = Evaluation::ofShapes();
  std::vector<std::string> problems_;
  std::size_t failures_ = 0;
  bool trustsRecords_ = true;  // until shapes clash, which they did not when the file was saved
};

/// What the smallest batch takes. NaN stands for what depends on an unknown size.
struct Costs {
  Survey::Flops flops;  ///< The whole model's are under ""
  double activationBytes = 0;
};

Costs measureCosts(const Model& model) {
  Costs costs;
  Outline outline;
  Tensors inputs;
  for (const TensorType& type : smallestBatch(model)) inputs.push_back(outline.input(type));
  const bool hasSizes = std::ranges::all_of(inputs, &Shape::isKnown, &Tensor::shape);
  Evaluation evaluation = Evaluation::ofShapes();
  walk(model, evaluation, inputs, [&](const std::string& path, const Layer& layer, const Tensors& outputs) {
    if (asGraph(layer) != nullptr) return;
    // A trace cannot be followed through a size that is None.
    const bool isUncounted = !hasSizes && asTranslated(layer) != nullptr && layer.paramCount() > 0;
    const double flops = outline.takeFlops() + (isUncounted ? NAN : 0);
    const std::size_t nameLength = layer.name().size();
    costs.flops[path] += flops;
    costs.flops[""] += flops;
    for (std::size_t end = path.find('/'); end < path.size() - nameLength; end = path.find('/', end + 1)) {
      costs.flops[path.substr(0, end)] += flops;
    }
    if (layer.className() == "InputLayer" && path.size() != nameLength) return;  // another layer's output
    for (const Tensor& output : outputs) {
      costs.activationBytes += output.shape().isKnown() ? static_cast<double>(byteCount(output.type())) : NAN;
    }
  });
  return costs;
}

std::optional<double> unlessNan(double value) { return std::isnan(value) ? std::nullopt : std::optional(value); }

}  // namespace

ModelSummary summarize(const Model& model) {
  std::optional<Costs> costs;
  try {
    costs = measureCosts(model);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the survey reports what keeps a model from running
  }
  const Survey::Flops none;
  ModelSummary summary = Survey(costs ? costs->flops : none).of(model);
  if (costs) {
    summary.batchSize = smallestBatch(model)[0].shape[0].value();
    summary.flops = unlessNan(costs->flops[""]);
    summary.activationBytes = unlessNan(costs->activationBytes);
  }
  return summary;
}

std::string Model::summary() const { return formatTable(summarize(*this)); }

}  // namespace lamina
