#include "inference/model_program.hpp"

namespace lamina::detail {

ModelProgram::ModelProgram(Device& device, Trace trace, const Evaluation& evaluation, Tensors outputs,
                           const Rounding& rounding, StateUpdate update)
    : premises_(evaluation.weights.premises()),
      feeds_(evaluation.weights.feeds()),
      keyInput_(evaluation.draws.keyInput()) {
  ProgramOptions options{.isAllOrNothing = update != StateUpdate::AtOnce};
  options.narrowings = rounding.narrowingsFor(evaluation.weights);
  for (const CarriedStates::State& state : evaluation.states.inTrace()) {
    for (std::size_t index = 0; index < state.values.size(); ++index) {
      states_.push_back({state.firstInput + index, outputs.size()});
      if (update != StateUpdate::Beside) options.overwrites.emplace(outputs.size(), state.firstInput + index);
      outputs.push_back(state.values[index]);
    }
  }
  program_ = compile(device, std::move(trace), outputs, options);
}

Tensors ModelProgram::inputsFor(Tensors data, std::int64_t seed, std::int64_t run) const {
  data.resize(program_->inputTypes().size());
  for (const WeightView::Feed& feed : feeds_) data[feed.input] = feed.variable->value();
  if (keyInput_) data[*keyInput_] = Tensor::of<std::int64_t>({2}, {seed, run});
  return data;
}

}  // namespace lamina::detail
