// The plain twin of every kernel: each output element from its definition, in double precision.
#pragma once

#include "graph/graph.hpp"

#include <functional>
#include <string>

namespace lamina::test {

/// Runs a graph that no pass has touched.
Tensors runTwins(const detail::Graph& graph, const Tensors& inputs);

using Function = std::function<Tensors(const Tensors&)>;

/// Runs `function` at once, and compiled with and without the passes, on each instruction set that this machine has
/// and on one thread and several. Describes the first result that differs from the twins', or gives "".
/// The last `constants` operands are constants of the graph, as weights are. The twins run `equivalent` if it is given.
std::string compareWithTwins(const Function& function, const Tensors& operands, std::size_t constants = 0,
                             double tolerance = 1e-5, const Function& equivalent = {});

}  // namespace lamina::test
