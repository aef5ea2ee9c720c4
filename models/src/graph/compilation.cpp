#include "models/compilation.hpp"

#include "models/model_graph.hpp"

namespace lamina::detail {

void setCompilation(const Model& model, Compilation compilation, std::optional<OptimizerState> state) {
  const ModelGraph& graph = ModelGraph::of(model);
  Change change;
  change.set(graph.compilation(), std::move(compilation));
  if (state) change.set(graph.optimizerState(), std::move(*state));
  change.commit();
}

std::vector<StatePartPtr> wholeStateOf(const Model& model) {
  const ModelGraph& graph = ModelGraph::of(model);
  std::vector<StatePartPtr> parts = statePartsOf(model);
  parts.insert(parts.end(), {graph.compilation().part(), graph.optimizerState().part()});
  return parts;
}

}  // namespace lamina::detail
