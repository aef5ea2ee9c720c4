#include "backends/cpu/plan.hpp"
#include "core/fail.hpp"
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

Tensors runCompiled(const Function& function, const Tensors& operands, std::size_t inputs, const Passes& passes,
                    int threads) {
  Trace trace;
  const Tensors traced = traceInto(trace, function, operands, inputs);
  Device& device = deviceOf(DeviceType::Cpu);
  const std::shared_ptr<const Program> program = compile(device, trace, traced, {.passes = passes});
  const Buffer workspace = allocateOn(device, program->workspaceBytes(), "a test");
  const auto run = [&] {
    return runOnce(device, *program, {operands.begin(), operands.begin() + static_cast<std::ptrdiff_t>(inputs)},
                   workspace, sharedQueue(device, threads));
  };
  run();  // so that a kernel which relies on fresh zeros, or overwrites an input, is caught
  return run();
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
  Trace trace;
  const Tensors traced = traceInto(trace, equivalent ? equivalent : function, operands, inputs);
  const TestGpu gpu;  // which has every composite replaced by its definition
  const Tensors expected = runTwins(lower(trace.finish(traced), deviceOf(DeviceType::Cuda)), operands);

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
