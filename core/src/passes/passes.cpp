#include "passes/passes.hpp"

#include "passes/rewrite.hpp"

namespace lamina::detail {

Graph optimize(Graph graph, const Passes& passes) {
  // Each pass clears the way for the next: constants and transposes hide a convolution's neighbours from it.
  if (passes.foldConstants) graph = rewrite(graph, foldConstants);
  if (passes.simplifyLayout) graph = rewrite(graph, simplifyLayout);
  if (passes.foldPadding) graph = rewrite(graph, foldPadding);
  if (passes.fuseEpilogues) graph = rewrite(graph, fuseEpilogue);
  if (passes.chainWindows) graph = rewrite(graph, chainWindows);
  if (passes.avoidCopies) graph = rewrite(graph, avoidCopies);
  if (passes.fuseElementwise) graph = fuseElementwise(graph);
  return rewrite(graph, [](Rewriter&, const Node&) { return Replacement(); });
}

}  // namespace lamina::detail
