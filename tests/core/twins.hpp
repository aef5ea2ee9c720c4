// The plain twin of every kernel: each output element from its definition, in double precision.
#pragma once

#include "core/graph.hpp"
#include "core/program.hpp"

#include <functional>
#include <set>
#include <string>

namespace lamina::test {

/// Runs a graph of plain ops.
Tensors runTwins(const detail::Graph& graph, const Tensors& inputs);

/// Runs `check` with each instruction set that this machine has. Gives the first fault that it describes, or "".
std::string onEachTarget(const std::function<std::string()>& check);

using Function = std::function<Tensors(const Tensors&)>;

/// The operands after the first `inputs` are constants of the graph.
Tensors runCompiled(const Function& function, const Tensors& operands, std::size_t inputs, const detail::Passes& passes,
                    int threads, DeviceType type = DeviceType::Cpu);

/// The graph of `function`, with each composite replaced by its definition.
detail::Graph definitionOf(const Function& function, const Tensors& operands, std::size_t inputs);

/// The names of the kernels that run for `function` of an input and some constants.
std::multiset<std::string_view> kernelsOf(const Function& function, const Tensors& operands,
                                          const detail::Passes& passes = {});

/// Runs `function` at once, and compiled with and without the passes, on each instruction set that this machine has,
/// on one thread and several, and on a TestGpu. Describes the first result that differs from the twins', or gives "".
/// The last `constants` operands are constants of the graph, as weights are. The twins run `equivalent` if it is given.
std::string compareWithTwins(const Function& function, const Tensors& operands, std::size_t constants = 0,
                             double tolerance = 1e-5, const Function& equivalent = {});

}  // namespace lamina::test
