#include "backends/cpu/passes/passes.hpp"

#include "passes/fuse_elementwise.hpp"

#include <array>

namespace lamina::detail::cpu {
namespace {

Graph fuseFormulas(const Graph& graph) {
  return fuseElementwise(graph, [](FusedFormula formula) { return native::wrap(std::move(formula), 0); });
}

}  // namespace

std::span<const Pass> passesInOrder() {
  // Each clears the way for the next: constants and transposes hide a convolution's neighbours from it.
  static constexpr std::array<Pass, 15> passes{{{"transpose weights in place", rewriting<transposeWeightsInPlace>},
                                                {"fold constants", rewriting<foldConstants>},
                                                {"simplify layout", rewriting<simplifyLayout>},
                                                {"fold padding", rewriting<foldPadding>},
                                                {"sum outer products in place", rewriting<sumOuterProductsInPlace>},
                                                {"fuse epilogues", rewriting<fuseEpilogue>},
                                                {"gate weights", rewriting<gateWeights>},
                                                {"hoist strides", hoistStrides},
                                                {"sink projections", rewriting<sinkProjections>},
                                                {"pack before loops", rewriting<packBeforeLoops>},
                                                {"join resizes", rewriting<joinResizes>},
                                                {"chain windows", rewriting<chainWindows>},
                                                {"avoid copies", rewriting<avoidCopies>},
                                                {"fuse elementwise ops", fuseFormulas},
                                                {"fuse reductions", rewriting<fuseReduction>}}};
  return passes;
}

}  // namespace lamina::detail::cpu
