#include "inference/carryover.hpp"

#include "core/memory.hpp"

#include <algorithm>
#include <cstring>

namespace lamina::detail {

Carryover::Carryover(const Evaluation& evaluation, Tensors& outputs)
    : dependencies_(evaluation.dependencies()), randomKeyInput_(evaluation.randomKeyInput()) {
  if (!evaluation.carriesState()) return;
  for (const Evaluation::CarriedState& state : evaluation.carriedStates()) {
    for (std::size_t index = 0; index < state.values.size(); ++index) {
      states_.push_back({state.firstInput + index, outputs.size()});
      outputs.push_back(state.values[index]);
    }
  }
}

bool Carryover::matches(std::uint64_t (StatePart::*version)() const) const {
  return std::ranges::all_of(dependencies_, [version](const Evaluation::Dependency& dependency) {
    const std::shared_ptr<const StatePart> part = dependency.part.lock();
    return part && ((*part).*version)() == dependency.version;
  });
}

void Carryover::setRandomKey(Executor& executor, std::int64_t seed, std::int64_t run) const {
  if (!randomKeyInput_) return;
  auto* const key = static_cast<std::int64_t*>(executor.input(*randomKeyInput_));
  key[0] = seed;
  key[1] = run;
}

void Carryover::keepStates(Executor& executor) const {
  for (const auto& [input, output] : states_) {
    std::memmove(executor.input(input), executor.output(output), byteCount(executor.inputTypes()[input]));
  }
}

void Carryover::resetStates(Executor& executor) const {
  for (const State& state : states_) {
    std::memset(executor.input(state.input), 0, byteCount(executor.inputTypes()[state.input]));
  }
}

}  // namespace lamina::detail
