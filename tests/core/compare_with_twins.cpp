#include "backends/cpu/plan.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/program.hpp"
#include "core/twins.hpp"
#include "runtime/lowering.hpp"
#include "support/support.hpp"
#include "support/test_gpu.hpp"

#include <hwy/targets.h>

namespace lamina::test {
namespace {

using namespace detail;

Tensors traceInto(Trace& trace, const Function& function, const Tensors& operands, std::size_t inputs) {
  Tensors traced;
  for (const Tensor& operand : operands) {
    traced.push_back(traced.size() < inputs ? trace.input(operand.type()) : trace.constant(operand));
  }
  return function(traced);
}

/// Makes Highway choose one instruction set.
struct OnlyTarget {
  explicit OnlyTarget(std::int64_t target) { hwy::SetSupportedTargetsForTest(target); }
  OnlyTarget(const OnlyTarget&) = delete;
  OnlyTarget& operator=(const OnlyTarget&) = delete;
  ~OnlyTarget() { hwy::SetSupportedTargetsForTest(0); }
};

}  // namespace

Graph definitionOf(const Function& function, const Tensors& operands, std::size_t inputs) {
  Trace trace;
  const Tensors traced = traceInto(trace, function, operands, inputs);
  const TestGpu gpu;  // which has no composites
  return lower(trace.finish(traced), deviceOf(DeviceType::Cuda));
}

Tensors runCompiled(const Function& function, const Tensors& operands, std::size_t inputs, const Passes& passes,
                    int threads, DeviceType type) {
  Trace trace;
  const Tensors traced = traceInto(trace, function, operands, inputs);
  const TestGpu gpu;
  Device& device = deviceOf(type);
  const std::shared_ptr<const Program> program = compile(device, trace, traced, {.passes = passes});
  Buffers sources;
  Buffers targets;
  for (std::size_t index = 0; index < inputs; ++index) sources.push_back(viewOn(device, operands[index]));
  for (const TensorType& output : program->outputTypes())
    targets.push_back(allocateOn(device, byteCount(output), "a test"));
  const Buffer workspace = allocateOn(device, program->workspaceBytes(), "a test");
  const std::unique_ptr<Binding> binding = program->bind(sources, targets, workspace);
  // Twice, so that a kernel which relies on fresh zeros, or overwrites an input, is caught. A GPU then replays a graph.
  for (int run = 0; run < 2; ++run) binding->run(sharedQueue(device, threads), nullptr);
  Tensors results;
  for (const TensorType& output : program->outputTypes())
    results.push_back(tensorIn(device, targets[results.size()], output));
  return results;
}

std::multiset<std::string_view> kernelsOf(const Function& function, const Tensors& operands, const Passes& passes) {
  Trace trace;
  const Tensors traced = traceInto(trace, function, operands, 1);
  const cpu::Plan plan(lower(trace.finish(traced), hostDevice()), {.passes = passes});
  std::multiset<std::string_view> names;
  for (const cpu::Plan::Step& step : plan.steps()) names.insert(step.kernel.name);
  return names;
}

std::string onEachTarget(const std::function<std::string()>& check) {
  static const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (const std::int64_t target : targets) {
    const OnlyTarget only(target);
    if (const std::string found = check(); !found.empty())
      return fmt::format("on {}, {}", hwy::TargetName(target), found);
  }
  return "";
}

std::string compareWithTwins(const Function& function, const Tensors& operands, std::size_t constants, double tolerance,
                             const Function& equivalent) {
  const std::size_t inputs = operands.size() - constants;
  const Tensors expected = runTwins(definitionOf(equivalent ? equivalent : function, operands, inputs), operands);
  for (const Passes& passes : {Passes::none(), Passes()}) {
    const std::string found =
        difference(runCompiled(function, operands, inputs, passes, 1, DeviceType::Cuda), expected, tolerance);
    if (!found.empty()) return fmt::format("on a GPU, {} passes: {}", passes.areAllSkipped ? "without" : "with", found);
  }
  return onEachTarget([&]() -> std::string {
    const std::vector<std::pair<const char*, Tensors>> runs{
        {"at once", function(operands)},
        {"without passes", runCompiled(function, operands, inputs, Passes::none(), 1)},
        {"compiled", runCompiled(function, operands, inputs, {}, 3)}};
    for (const auto& [manner, results] : runs) {
      if (const std::string found = difference(results, expected, tolerance); !found.empty()) {
        return fmt::format("{}: {}", manner, found);
      }
    }
    return "";
  });
}

}  // namespace lamina::test
