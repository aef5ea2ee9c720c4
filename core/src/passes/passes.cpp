#include "core/fail.hpp"
#include "passes/optimize.hpp"
#include "passes/rewrite.hpp"
#include "passes/verify.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace lamina::detail {
namespace {

std::atomic<bool>& verifiesPasses() {
  static std::atomic<bool> isOn;
  return isOn;
}

void verifyAfter(std::string_view stage, const Graph& graph) {
  if (!verifiesPasses()) return;
  if (const std::string fault = findFault(graph); !fault.empty()) {
    throw std::logic_error(fmt::format("after {}: {}", stage, fault));
  }
}

}  // namespace

void verifyEveryPass() { verifiesPasses() = true; }

Graph optimize(Graph graph, std::span<const Pass> passes, const Passes& chosen) {
  verifyAfter("tracing", graph);
  for (const Pass& pass : passes) {
    if (chosen.areAllSkipped || std::ranges::count(chosen.skipped, pass.name) != 0) continue;
    graph = pass.apply(graph);
    verifyAfter(pass.name, graph);
  }
  return rewrite(graph, [](Rewriter&, const Node&) { return Replacement(); });
}

}  // namespace lamina::detail
