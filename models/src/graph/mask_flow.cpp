#include "graph/mask_flow.hpp"

#include "layers/mask_quirks.hpp"
#include "layers/operation.hpp"

#include <lamina/layers/built_in.hpp>

namespace lamina::detail {
namespace {

/// Whether a model runs as on copies of its inputs: the call gives them other masks, but does not leave those there.
bool getsCopies(const CallArguments<ModelGraph::Value>& arguments) {
  const CallQuirks& quirks = arguments.quirks;
  return !quirks.attachesMasks && (quirks.dropsMasks || quirks.ignoreMask || !operandsOf({}, arguments).empty());
}

/// Whether its output is, in Keras 3, the very tensor that it was given.
bool givesInputBack(const ModelGraph& graph, const ModelGraph::Step& step, bool training) {
  const Layer& layer = *step.layer;
  const std::string kind = layer.className();
  if (const OperationNode* operation = Operation::nodeOf(layer)) {
    const auto [source, output] = step.inputs[0];
    return operation->kind().isConversion && graph.steps()[source].outputs[output] == step.outputs[0];
  }
  if (dynamic_cast<const BuiltInLayer*>(&layer) == nullptr) return false;
  if (kind == "Activation") return !layer.hasActivation();
  if (kind == "GaussianNoise") return !training || layer.config().get("stddev", 0.0) == 0;
  if (kind.find("Dropout") != std::string::npos) return !training || layer.config().get("rate", 0.0) == 0;
  return kind == "Identity" || kind == "ActivityRegularization";
}

}  // namespace

void ModelGraph::MaskLeaks::note(const Step& step) {
  const CallQuirks& quirks = step.arguments.quirks;
  exist |= quirks.clearsInputMasks || quirks.attachesMasks;
  areAsInKeras2 |= quirks.attachesMasks && quirks.dropsMasks;
  if (const auto* nested = dynamic_cast<const Model*>(step.layer.get())) {
    exist |= of(*nested).maskLeaks().exist;
    areAsInKeras2 |= of(*nested).maskLeaks().areAsInKeras2;
  }
}

MaskFlow::MaskFlow(const ModelGraph& graph, bool training, const std::vector<std::size_t>& firstOfSame)
    : graph_(&graph), order_(graph.stepOrder(graph.maskLeaks().exist)), masks_(order_.size()) {
  if (!graph.maskLeaks().exist) return;
  for (std::size_t input = 0; input < std::min(firstOfSame.size(), graph.inputs().symbols().size()); ++input) {
    origins_[{input, 0}] = {firstOfSame[input], 0};
  }
  if (graph.maskLeaks().areAsInKeras2) return;
  for (std::size_t step = 0; step < order_.size(); ++step) follow(step, training);
}

void MaskFlow::follow(std::size_t step, bool training) {
  const ModelGraph::Step& call = graph_->steps()[step];
  if (call.inputs.empty()) return;
  training = call.arguments.training.value_or(training);
  const auto* model = dynamic_cast<const Model*>(call.layer.get());
  if (model == nullptr) {
    if (givesInputBack(*graph_, call, training)) origins_[{step, 0}] = originOf(call.inputs[0]);
    return;
  }
  if (getsCopies(call.arguments)) return;
  const ModelGraph& nested = ModelGraph::of(*model);
  MaskFlow inner(nested, training);
  for (std::size_t own = 0; !nested.maskLeaks().exist && own < inner.order_.size(); ++own) inner.follow(own, training);
  for (std::size_t output = 0; output < nested.outputValues().size(); ++output) {
    const std::size_t source = inner.originOf(nested.outputValues()[output]).first;
    if (source < call.inputs.size()) origins_[{step, output}] = originOf(call.inputs[source]);
  }
}

MaskFlow::Key MaskFlow::originOf(Value value) const {
  const Key key{value.step, value.output};
  const auto found = origins_.find(key);
  return found != origins_.end() ? found->second : key;
}

const Mask& MaskFlow::of(Value value) const {
  const auto [step, output] = originOf(value);
  return masks_[step].at(output);
}

void MaskFlow::set(Value value, const Mask& mask) {
  const auto [step, output] = originOf(value);
  masks_[step].at(output) = mask;
  if (step < graph_->inputs().symbols().size()) leftOnInputs_[step] = mask;
}

void MaskFlow::attach(std::size_t step, ForwardOptions& options) {
  const ModelGraph::Step& call = graph_->steps()[step];
  const std::vector<Value>& inputs = call.inputs;
  if (graph_->maskLeaks().exist && dynamic_cast<const Model*>(call.layer.get()) != nullptr &&
      !getsCopies(call.arguments)) {
    std::map<Key, std::size_t> firsts;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      options.quirks.firstOfSame.push_back(firsts.try_emplace(originOf(inputs[input]), input).first->second);
    }
  }
  if (!options.quirks.attachesMasks) return;
  const Masks named = masksNamedBy(options, inputs.size());
  for (std::size_t input = 0; input < named.size(); ++input) {
    if (named[input] || options.quirks.dropsMasks) set(inputs[input], named[input]);
  }
  // One tensor that is given twice has the last of its masks.
  options.mask.reset();
  options.inputMasks.clear();
  for (const Value input : inputs) options.inputMasks.push_back(of(input));
}

void MaskFlow::record(std::size_t step, Masks outputs, const std::map<std::size_t, Mask>& leftOnInputs) {
  masks_[step] = std::move(outputs);
  const ModelGraph::Step& call = graph_->steps()[step];
  for (std::size_t input = 0; input < call.inputs.size(); ++input) {
    if (call.arguments.quirks.clearsInputMasks) set(call.inputs[input], {});
    if (leftOnInputs.contains(input) && !getsCopies(call.arguments)) set(call.inputs[input], leftOnInputs.at(input));
  }
}

}  // namespace lamina::detail
