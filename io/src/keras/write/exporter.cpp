#include "keras/write/exporter.hpp"

#include <lamina/models/sequential.hpp>

#include "keras/dialects/saved_names.hpp"
#include "keras/write/leaked_masks.hpp"
#include "keras/write/rewrites.hpp"
#include "layers/added_measures.hpp"
#include "layers/constant.hpp"
#include "layers/evaluation.hpp"
#include "layers/mask_quirks.hpp"
#include "layers/operation.hpp"
#include "layers/penalties.hpp"
#include "models/hub_origin.hpp"
#include "models/model_graph.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

StandIn standInFor(Site& site) {
  for (const auto family : {rewriteDroppedLayer, rewriteWindows, rewriteSequences, rewriteMasks, rewriteOperation}) {
    if (StandIn outputs = family(site)) return outputs;
  }
  return std::nullopt;
}

/// For a model or a stand-in, which cannot have the original's.
Symbols withActivityRegularizer(const Site& site, Symbols outputs) {
  const Regularizer regularizer = activityRegularizerOf(site.layer);
  if (!regularizer) return outputs;
  for (Symbol& output : outputs) {
    Identity penalty;
    penalty.setActivityRegularizer(regularizer);
    output = site.call(penalty, {output});
  }
  return outputs;
}

using Step = ModelGraph::Step;
using Value = ModelGraph::Value;
using MakeCall = std::function<Symbols(std::size_t step, const Symbols& inputs, const CallOptions& options)>;

/// Makes the calls of the steps in that `order`, and gives the outputs of every step.
std::vector<Symbols> replay(const ModelGraph& graph, const std::vector<std::size_t>& order, const Symbols& inputs,
                            const MakeCall& makeCall) {
  std::vector<Symbols> results(order.size());
  const auto symbolOf = [&](Value value) { return results[value.step].at(value.output); };
  for (const std::size_t index : order) {
    const Step& step = graph.steps()[index];
    const Tensor* constant = ConstantLayer::valueOf(*step.layer);
    Symbols operands;
    for (const Value input : step.inputs) operands.push_back(symbolOf(input));
    results[index] = index < inputs.size() ? Symbols{inputs[index]}
                     : constant != nullptr ? Symbols{ConstantLayer::make(*constant)}
                                           : makeCall(index, operands, convertArguments(step.arguments, symbolOf));
  }
  return results;
}

/// Which steps keep the batch axis, as an arbitrary batch size shows it.
std::vector<bool> stepsThatKeepBatch(const Model& model) {
  constexpr int batchSize = 7;
  const ModelGraph& graph = ModelGraph::of(model);
  Symbols inputs;
  for (const Symbol& input : model.inputs()) {
    inputs.push_back(
        Input(input.shape().slice(1),
              {.batchSize = input.shape()[0].valueOr(batchSize), .dtype = input.dtype(), .name = "probe"}));
  }
  std::vector<bool> keeps(graph.steps().size());
  try {
    replay(graph, graph.stepOrder(false), inputs,
           [&](std::size_t step, const Symbols& operands, const CallOptions& options) {
             Symbols outputs = Exporter::copyOf(*graph.steps()[step].layer)->invoke(operands, options);
             const Shape batch = outputs[0].shape().slice(0, 1);
             keeps[step] = batch.isKnown() && batch == operands[0].shape().slice(0, 1);
             return outputs;
           });
  } catch (const ShapeError&) {
    keeps.assign(keeps.size(), false);  // the model needs some other batch size
  }
  return keeps;
}

bool repeatsWeightedClass(const Model& model) {
  std::set<std::string> classes;
  return std::ranges::any_of(model.layers(), [&](const LayerPtr& layer) {
    return !variablesOf(*layer).empty() && !classes.insert(layer->className()).second;
  });
}

Endpoints withKeysOf(const Endpoints& original, const Symbols& symbols) {
  std::map<std::string, Symbol> named;
  for (const std::string& key : original.keys()) named.emplace(key, symbols[named.size()]);
  return named.empty() ? Endpoints(symbols) : Endpoints(named);
}

/// A Sequential model stays one, unless its stand-ins branch or are ops.
Model asSequentialIfItCan(const Model& model) {
  const std::vector<Step>& steps = ModelGraph::of(model).steps();
  for (std::size_t index = 1; index < steps.size(); ++index) {
    const std::vector<Value> operands = operandsOf(steps[index].inputs, steps[index].arguments);
    const bool takesAllBefore = operands.size() == steps[index].inputs.size() &&
                                operands.size() == steps[index - 1].outputs.size() &&
                                std::ranges::all_of(operands, [&](Value value) { return value.step == index - 1; });
    if (!takesAllBefore || dynamic_cast<const Operation*>(steps[index].layer.get()) != nullptr) return model;
  }
  Sequential chain(model.inputs()[0], {.name = model.name()});
  for (std::size_t index = 1; index < steps.size(); ++index) chain.add(*steps[index].layer);
  return chain;
}

}  // namespace

Exporter::Exporter(const Model& model, Inlining& inlining, const ExportOptions& options)
    : inlining_(&inlining), isAsFirstRelease_(options.asFirstRelease), names_(namesIn(model)) {
  for (const LayerPtr& layer : options.forLegacyLayout ? model.layers() : Layers()) {
    for (const HeldVariable& held : variablesOf(*layer)) {
      if (*held.owner != *layer && held.owner->className() == "Normalization")
        hiddenNormalizations_.insert(&LayerAccess::state(*held.owner));
    }
  }
}

Symbols Exporter::exportSteps(const Model& model, const Symbols& inputs, const CallOptions& fixed,
                              Surroundings surroundings) {
  const ModelGraph& graph = ModelGraph::of(model);
  const bool mayReorder = inlineDepth_ > 0 || (!graph.isSequential() && repeatsWeightedClass(model));
  std::vector<bool> keepsBatch;
  LeakedMasks leaks(*this, graph);
  const std::vector<Symbols> results = replay(
      graph, graph.stepOrder(leaks.matter()), inputs, [&](std::size_t index, Symbols operands, CallOptions options) {
        const Layer& layer = *graph.steps()[index].layer;
        leaks.applyTo(index, operands, options);
        if (inlining_->models.contains(&LayerAccess::state(layer))) leaks.checkMayBeMerged(index, operands, options);
        surroundings.keepsBatch = [&, index]() -> bool {
          if (keepsBatch.empty()) keepsBatch = stepsThatKeepBatch(model);
          return keepsBatch[index];
        };
        if (!options.training && dynamic_cast<const Operation*>(&layer) == nullptr) options.training = fixed.training;
        Symbols outputs = exportCall(layer, operands, options, surroundings);
        if (addsMeasure(layer)) measures_.push_back(outputs[0]);
        surroundings.orderMatters = surroundings.orderMatters || (mayReorder && !variablesOf(layer).empty());
        return outputs;
      });
  Symbols outputs;
  for (const Value output : graph.outputValues())
    outputs.push_back(leaks.seen(output, results[output.step].at(output.output)));
  return outputs;
}

Symbols Exporter::exportInline(const Model& model, Symbols inputs, const CallOptions& options,
                               const Surroundings& surroundings) {
  const Site site(*this, model, inputs, options, surroundings);
  for (std::size_t index = 0; index < inputs.size(); ++index) {  // as its own inputs would have
    Symbol& input = inputs[index];
    const TensorType& type = model.inputs()[index].type();
    if (input.shape().rank() != type.shape.rank())
      input = site.op(input.shape().rank() < type.shape.rank() ? "ExpandDims" : "Squeeze", {input}, {{"axis", -1}});
    if (input.dtype() != type.dtype) input = site.op("Cast", {input}, {{"dtype", toString(type.dtype)}});
  }
  const std::vector<std::optional<Symbol>> masks = namedMasks(options, inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (!masks[index]) continue;
    inputs[index] =
        withMask(site, isAsFirstRelease_ ? copyOfTensor(site, inputs[index]) : inputs[index], *masks[index]);
  }
  ++inlineDepth_;
  Symbols outputs = exportSteps(model, inputs, options, {.orderMatters = true});
  --inlineDepth_;
  return outputs;
}

Model Exporter::exportModel(const Model& model, const Masks& masks) {
  const ModelGraph& graph = ModelGraph::of(model);
  Symbols inputs;
  for (std::size_t index = 0; index < model.inputs().size(); ++index) {
    const Step& step = graph.steps()[index];
    inputs.push_back(inputLike(step.outputs[0], index < masks.size() ? masks[index] : Mask(), "input",
                               graph.isOptional({index, 0})));
    rename(inputs.back().layer(), step.layer->name());
    LayerAccess::state(inputs.back().layer()).common = LayerAccess::state(*step.layer).common;
  }

  const int outerDepth = std::exchange(inlineDepth_, 0);
  Symbols outerMeasures = std::exchange(measures_, {});
  const Symbols outputs = exportSteps(model, inputs, {}, {});
  inlineDepth_ = outerDepth;
  const Model functional =
      ModelGraph::assemble(withKeysOf(graph.inputs(), inputs), withKeysOf(graph.outputs(), outputs), model.name(),
                           {.measures = std::exchange(measures_, std::move(outerMeasures)),
                            .inputForm = graph.inputForm(),
                            .outputForm = graph.outputForm()});
  Model exported = graph.isSequential() ? asSequentialIfItCan(functional) : functional;
  LayerAccess::state(exported).trainable = model.isTrainable();
  LayerAccess::state(exported).keepsOwnFlag = true;
  return exported;
}

/// What stands in for a layer can depend on whether it gets a mask, so a model that is called both ways may have to be
/// merged.
LayerPtr Exporter::exportNested(const Model& model, const Symbols& inputs, const CallOptions& options) {
  Masks masks;
  for (const Symbol& input : inputs) masks.push_back(LayerAccess::mask(input));
  masks = masksOfCall(masks, convertArguments(options, LayerAccess::placeholder)).effective;
  std::vector<bool> masked;
  for (const Mask& mask : masks) masked.push_back(mask.has_value());

  std::vector<Nested>& known = nested_[&LayerAccess::state(model)];
  if (const auto same = std::ranges::find(known, masked, &Nested::masked); same != known.end()) {
    if (same->dependsOnMasks) noteMaskRewrite();
    return same->model;
  }
  const int before = maskRewrites_;
  // Keras would not run the preprocessor of a task inside another model.
  const HubOrigin* origin = hubOriginOf(model);
  const bool staysAsItIs = origin != nullptr && !origin->hasPreprocessor;
  Nested exported{staysAsItIs ? copyOf(model) : exportModel(model, masks).share(), masked, maskRewrites_ != before};
  if (!known.empty()) {
    if (known[0].dependsOnMasks || exported.dependsOnMasks) inlining_->models.insert(&LayerAccess::state(model));
    exported.model = known[0].model;
  } else if (!takeNameOf(model)) {
    rename(*exported.model, freshName(model.name()));
  }
  return known.emplace_back(std::move(exported)).model;
}

Symbols Exporter::exportCall(const Layer& layer, const Symbols& inputs, const CallOptions& options,
                             const Surroundings& surroundings) {
  Site site(*this, layer, inputs, options, surroundings);
  adaptCall(site);
  if (const auto* model = dynamic_cast<const Model*>(&layer)) {
    return withActivityRegularizer(
        site, inlining_->models.contains(&LayerAccess::state(layer))
                  ? exportInline(*model, site.inputs, site.options, surroundings)
                  : exportNested(*model, site.inputs, site.options)->invoke(site.inputs, site.options));
  }
  if (std::optional<Symbols> outputs = standInFor(site)) {
    if (!site.hasVariant() && !isAsFirstRelease_) outputs = withActivityRegularizer(site, *outputs);
    // The name goes to the layer that gives the result, since that is what it is used to find.
    if (takeNameOf(layer)) rename(outputs->at(0).layer(), layer.name());
    return *outputs;
  }
  // Keras gives each op one call, also where a model that is merged has several.
  const bool isOp = dynamic_cast<const Operation*>(&layer) != nullptr && !isAsFirstRelease_;
  const LayerPtr copy = part(layer, isOp ? std::to_string(parts_.size()) : "", [&] { return copyOf(layer); });
  if (takeNameOf(layer)) rename(*copy, layer.name());
  return copy->invoke(site.inputs, site.options);
}

bool Exporter::takeNameOf(const Layer& original) {
  if (inlineDepth_ > 0 && inlining_->ambiguousNames.contains(original.name())) return false;
  return named_.insert(LayerAccess::sharedState(original)).second;
}

LayerPtr Exporter::part(const Layer& original, const std::string& role, const std::function<LayerPtr()>& make) {
  LayerPtr& made = parts_[{LayerAccess::sharedState(original), role}];
  if (!made) {
    made = make();
    rename(*made, freshName(original.name()));
    LayerAccess::state(*made).trainable = original.isTrainable();
    LayerAccess::state(*made).keepsOwnFlag = true;
  }
  return made;
}

LayerPtr Exporter::copyOf(const Layer& layer) {
  const LayerState& original = LayerAccess::state(layer);
  const auto state = std::make_shared<LayerState>();
  state->built = layer.isBuilt();
  state->trainable = layer.isTrainable();
  state->variables = original.variables;
  state->sublayers = original.sublayers;
  state->common = original.common;
  LayerPtr copy = layer.share();
  LayerAccess::setState(*copy, state);
  rename(*copy, layer.name());
  return copy;
}

Symbol Exporter::inputLike(const TensorType& type, const Mask& mask, const std::string& stem, bool isOptional) {
  Symbol input =
      Input(type.shape.slice(1),
            {.batchSize = type.shape.front(), .dtype = type.dtype, .name = freshName(stem), .optional = isOptional});
  LayerAccess::assumeMask(input, mask);
  return input;
}

std::string Exporter::freshName(const std::string& stem) {
  std::string name;
  while (name.empty() || !names_.insert(name).second) name = stem + "_part" + std::to_string(++nextNumbers_[stem]);
  return name;
}

void Exporter::rename(const Layer& layer, std::string name) {
  LayerState& state = LayerAccess::state(layer);
  state.name = std::move(name);
  state.nameIsSettled = true;
}

void Exported::copyWeightsIn() const {
  for (const auto& [original, standIn] : copies)
    standIn->assign(ops::cast(ops::reshape(original->value(), standIn->type().shape), standIn->type().dtype));
}

void Exported::copyWeightsBack(Change& change) const {
  for (const auto& [original, standIn] : copies) {
    // A model that was exported twice leaves copies that nothing holds, and that get no value.
    if (const Tensor* value = standIn->valueIn(change))
      original->assign(ops::cast(ops::reshape(*value, original->type().shape), original->type().dtype), change);
  }
}

Exported forKeras3(const Model& model, const ExportOptions& options) {
  if (!model.isBuilt() || hubOriginOf(model) != nullptr) return {model};
  Inlining inlining(model);
  while (true) {
    const std::size_t merged = inlining.models.size();
    Exporter exporter(model, inlining, options);
    const Model exported = exporter.exportModel(model, {});
    if (inlining.models.size() == merged) return {exported, exporter.takeCopies(), exporter.obstacle()};
  }
}

}  // namespace lamina::detail
