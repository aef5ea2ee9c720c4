#include "keras/write/leaked_masks.hpp"

#include "keras/write/rewrites.hpp"

namespace lamina::detail {
namespace {

/// The inputs of a model whose masks the calls inside it change, and whether each then has one.
std::map<std::size_t, bool> leftOnInputs(const Layer& layer) {
  std::map<std::size_t, bool> left;
  const auto* model = dynamic_cast<const Model*>(&layer);
  if (model == nullptr || !ModelGraph::of(*model).maskLeaks().areAsInKeras2) return left;
  const ModelGraph& graph = ModelGraph::of(*model);
  for (const std::size_t index : graph.stepOrder(true)) {
    const ModelGraph::Step& step = graph.steps()[index];
    const auto named = namedMasks(step.arguments, step.inputs.size());
    for (std::size_t input = 0; step.arguments.quirks.attachesMasks && input < named.size(); ++input) {
      left[step.inputs[input].step] = named[input].has_value();
    }
    for (const auto& [input, isMasked] : leftOnInputs(*step.layer)) left[step.inputs[input].step] = isMasked;
  }
  left.erase(left.lower_bound(model->inputs().size()), left.end());
  return left;
}

}  // namespace

LeakedMasks::LeakedMasks(Exporter& exporter, const ModelGraph& graph)
    : exporter_(&exporter), graph_(&graph), matter_(graph.maskLeaks().areAsInKeras2 && !exporter.isAsFirstRelease()) {}

Symbol LeakedMasks::seen(ModelGraph::Value value, const Symbol& exported) {
  const auto found = masks_.find({value.step, value.output});
  if (found == masks_.end()) return exported;
  if (maskedInside_.contains(found->first)) {
    fail<ValueError>("the output of {} gets a mask inside a nested model, as Keras 3 cannot be told",
                     label(*graph_->steps()[value.step].layer));
  }
  const Site site(*exporter_, *graph_->steps()[value.step].layer, {exported}, {}, {});
  return found->second ? withMask(site, copyOfTensor(site, exported), *found->second) : withoutMask(site, exported);
}

void LeakedMasks::applyTo(std::size_t step, Symbols& inputs, CallOptions& options) {
  if (!matter_) return;
  const ModelGraph::Step& call = graph_->steps()[step];
  if (std::exchange(options.quirks.attachesMasks, false)) {
    attach(call.inputs, options);
  } else {
    for (std::size_t index = 0; index < inputs.size(); ++index) inputs[index] = seen(call.inputs[index], inputs[index]);
  }
  for (const auto& [input, isMasked] : leftOnInputs(*call.layer)) {
    const Key key{call.inputs[input].step, call.inputs[input].output};
    masks_[key].reset();
    maskedInside_.erase(key);
    if (isMasked) maskedInside_.insert(key);
    exporter_->noteMaskRewrite();
  }
}

void LeakedMasks::checkMayBeMerged(std::size_t step, const Symbols& inputs, const CallOptions& options) const {
  if (!options.quirks.attachesMasks || exporter_->isAsFirstRelease()) return;
  const ModelGraph::Step& call = graph_->steps()[step];
  const std::vector<std::optional<Symbol>> named = namedMasks(options, inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const auto isThatInput = [wanted = call.inputs[index]](ModelGraph::Value value) {
      return value.step == wanted.step && value.output == wanted.output;
    };
    const auto alsoReads = [&](const ModelGraph::Step& other) {
      return &other != &call && std::ranges::any_of(other.inputs, isThatInput);
    };
    if (named[index] && !LayerAccess::mask(inputs[index]) && std::ranges::any_of(graph_->steps(), alsoReads)) {
      fail<ValueError>(
          "the output of {} gets a mask inside a nested model that shares a layer, as Keras 3 cannot be told",
          label(*graph_->steps()[call.inputs[index].step].layer));
    }
  }
}

void LeakedMasks::attach(const std::vector<ModelGraph::Value>& inputs, CallOptions& options) {
  const std::vector<std::optional<Symbol>> named = namedMasks(options, inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Key key{inputs[index].step, inputs[index].output};
    masks_[key] = named[index];
    maskedInside_.erase(key);
  }
  // One tensor that is given twice has the last of its masks.
  options.mask.reset();
  options.inputMasks.clear();
  for (const ModelGraph::Value input : inputs) options.inputMasks.push_back(masks_.at({input.step, input.output}));
  exporter_->noteMaskRewrite();
}

}  // namespace lamina::detail
