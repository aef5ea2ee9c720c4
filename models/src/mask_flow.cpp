#include "mask_flow.hpp"

#include "layers/operation.hpp"

#include <lamina/layers/built_in.hpp>

namespace lamina::detail {
namespace {

bool changesMasks(const CallArguments<ModelGraph::Value>& arguments) {
  return arguments.quirks.dropsMasks || arguments.quirks.ignoreMask || !operandsOf({}, arguments).empty();
}

/// Whether its output is, in Keras 3, the very tensor that it was given.
bool givesInputBack(const ModelGraph& graph, const ModelGraph::Step& step, bool training) {
  const Layer& layer = *step.layer;
  const std::string kind = layer.className();
  if (dynamic_cast<const Operation*>(&layer) != nullptr) {
    const auto [source, output] = step.inputs[0];
    return (kind == "Cast" || kind == "ConvertToTensor") && graph.steps()[source].outputs[output] == step.outputs[0];
  }
  if (dynamic_cast<const BuiltInLayer*>(&layer) == nullptr) return false;
  if (kind == "Activation") return !layer.hasActivation();
  if (kind == "GaussianNoise") return !training || layer.config().get("stddev", 0.0) == 0;
  if (kind.find("Dropout") != std::string::npos) return !training || layer.config().get("rate", 0.0) == 0;
  return kind == "Identity" || kind == "ActivityRegularization";
}

}  // namespace

MaskFlow::MaskFlow(const ModelGraph& graph, bool training)
    : graph_(&graph), order_(graph.stepOrder(graph.changesSharedMasks())), masks_(order_.size()) {
  if (!graph.changesSharedMasks() || graph.leaksMasksAsKeras2()) return;
  for (std::size_t step = 0; step < order_.size(); ++step) follow(step, training);
}

void MaskFlow::follow(std::size_t step, bool training) {
  const ModelGraph::Step& call = graph_->steps()[step];
  if (call.inputs.empty()) return;
  training = call.arguments.training.value_or(training);
  for (const Value input : call.inputs) {
    if (call.arguments.quirks.clearsInputMasks) cleared_.emplace(step, originOf(input));
  }
  const auto* model = dynamic_cast<const Model*>(call.layer.get());
  if (model == nullptr) {
    if (givesInputBack(*graph_, call, training)) origins_[{step, 0}] = originOf(call.inputs[0]);
    return;
  }
  if (!call.arguments.quirks.attachesMasks && changesMasks(call.arguments)) return;  // as if it were given copies
  const ModelGraph& nested = ModelGraph::of(*model);
  MaskFlow inner(nested, training);
  for (std::size_t own = 0; !nested.changesSharedMasks() && own < inner.order_.size(); ++own)
    inner.follow(own, training);
  for (const auto& [clearer, value] : inner.cleared_) {
    if (value.first < call.inputs.size()) cleared_.emplace(step, originOf(call.inputs[value.first]));
  }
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

Mask& MaskFlow::cell(Value value) {
  const auto [step, output] = originOf(value);
  return masks_[step].at(output);
}

void MaskFlow::attach(std::size_t step, ForwardOptions& options) {
  if (!options.quirks.attachesMasks) return;
  const std::vector<Value>& inputs = graph_->steps()[step].inputs;
  const Masks named = effectiveMasks(Masks(inputs.size()), options);
  for (std::size_t input = 0; input < named.size(); ++input) {
    if (named[input] || options.quirks.dropsMasks) cell(inputs[input]) = named[input];
  }
  // One tensor that is given twice has the last of its masks.
  options.mask.reset();
  options.inputMasks.clear();
  for (const Value input : inputs) options.inputMasks.push_back(of(input));
}

void MaskFlow::record(std::size_t step, Masks outputs) {
  masks_[step] = std::move(outputs);
  for (auto [entry, end] = cleared_.equal_range(step); entry != end; ++entry) {
    masks_[entry->second.first].at(entry->second.second).reset();
  }
}

}  // namespace lamina::detail
