// Branches and loops.
#include "import/tensorflow/counted_loop.hpp"
#include "import/tensorflow/machine.hpp"

namespace lamina::detail::tf {
namespace {

const Function& bodyOf(const Operands& in, std::size_t index) {
  if (in.node->bodies.size() != 2) throw ValueError("it lacks its functions");
  return in.node->bodies[index];
}

/// If the data decide, both branches run, and each result is chosen from the two.
Values branch(const Operands& in) {
  const Tensor condition = in[0];
  const Values arguments(in.values.begin() + 1, in.values.end());
  if (condition.hasValues()) return in.machine->call(bodyOf(in, in.integer(0) != 0 ? 0 : 1), arguments);
  if (in.node->assigns()) throw ValueError("it changes a variable on a condition that depends on the data");
  Values results = in.machine->call(bodyOf(in, 0), arguments);
  const Operands others{in.machine, in.node, in.machine->call(bodyOf(in, 1), arguments)};
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (std::holds_alternative<std::monostate>(results[index])) continue;
    const Tensor first = in.machine->tensorOf(results[index]);
    if (!first.shape().isCompatibleWith(others[index].shape()))
      throw ShapeError("the shape of its result depends on the data");
    results[index] = ops::where(ops::reshape(condition, {}), first, others[index]);
  }
  return results;
}

/// A step at a time, in which shapes may change.
Values unroll(const Operands& in) {
  constexpr int mostSteps = 1000;
  Values variables = in.values;
  for (int step = 0; step <= mostSteps; ++step) {
    const Operands condition{in.machine, in.node, in.machine->call(bodyOf(in, 0), variables)};
    if (!condition[0].hasValues()) throw ValueError("the number of its steps depends on the data");
    if (condition.integer(0) == 0) return variables;
    variables = in.machine->call(bodyOf(in, 1), variables);
  }
  fail<LimitError>("a loop whose steps are not all alike is limited to {} of them", mostSteps);
}

Values loop(const Operands& in) {
  std::optional<Values> results;
  try {
    results = scanCountedLoop(in, bodyOf(in, 0), bodyOf(in, 1));
  } catch (const LimitError&) {
    throw;
  } catch (const Error&) {
    results.reset();  // it may need its counter's value, as for the end of a slice
  }
  return results ? *results : unroll(in);
}

}  // namespace

Rules controlRules() { return {{"If", branch}, {"While", loop}}; }

}  // namespace lamina::detail::tf
