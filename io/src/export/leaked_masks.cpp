#include "export/leaked_masks.hpp"

#include "export/rewrites.hpp"

namespace lamina::detail {

LeakedMasks::LeakedMasks(Exporter& exporter, const ModelGraph& graph)
    : exporter_(&exporter), graph_(&graph), matter_(graph.leaksMasksAsKeras2() && !exporter.isAsFirstRelease()) {}

Symbol LeakedMasks::seen(ModelGraph::Value value, const Symbol& exported) {
  const auto found = masks_.find({value.step, value.output});
  if (found == masks_.end()) return exported;
  const Site site(*exporter_, *graph_->steps()[value.step].layer, {exported}, {}, {});
  return found->second ? withMask(site, copyOfTensor(site, exported), *found->second) : withoutMask(site, exported);
}

void LeakedMasks::applyTo(std::size_t step, Symbols& inputs, CallOptions& options) {
  if (!matter_) return;
  const std::vector<ModelGraph::Value>& values = graph_->steps()[step].inputs;
  if (!std::exchange(options.quirks.attachesMasks, false)) {
    for (std::size_t index = 0; index < inputs.size(); ++index) inputs[index] = seen(values[index], inputs[index]);
    return;
  }
  const std::vector<std::optional<Symbol>> named = namedMasks(options, inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index)
    masks_[{values[index].step, values[index].output}] = named[index];
  // One tensor that is given twice has the last of its masks.
  options.mask.reset();
  options.inputMasks.clear();
  for (const ModelGraph::Value value : values) options.inputMasks.push_back(masks_.at({value.step, value.output}));
  exporter_->noteMaskRewrite();
}

}  // namespace lamina::detail
