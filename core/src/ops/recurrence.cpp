#include "core/recurrence.hpp"

#include <lamina/core/ops.hpp>

#include "core/random.hpp"
#include "ir/lists.hpp"
#include "ops/composites.hpp"
#include "ops/rules.hpp"

namespace lamina::detail {

Tensors lstmStep(const Tensor& sums, int axis, const Tensor& memory, const Gating& gating) {
  const Tensors gates = ops::split(sums, 4, axis);  // input, forget, candidate, output
  const Tensor newMemory = gating.gate(gates[1]) * memory + gating.gate(gates[0]) * gating.activate(gates[2]);
  const Tensor output = gating.gate(gates[3]) * gating.activate(newMemory);
  return {output, output, newMemory};
}

Tensors gruStep(const Tensor& projected, const Tensors& recurrent,
                const std::function<Tensor(const Tensor& reset)>& remember, const Tensor& state, const Gating& gating) {
  const Tensors inputs = ops::split(projected, 3, -1);
  const Tensor update = gating.gate(inputs[0] + recurrent[0]);
  const Tensor remembered = remember(gating.gate(inputs[1] + recurrent[1]));
  return Tensors(2, update * state + (1 - update) * gating.activate(inputs[2] + remembered));
}

Tensors gruStepResettingAfter(const Tensor& projected, const Tensor& product, const Tensor& state,
                              const Gating& gating) {
  const Tensors recurrent = ops::split(product, 3, -1);
  return gruStep(projected, recurrent, [&](const Tensor& reset) { return reset * recurrent[2]; }, state, gating);
}

ScanValues recur(const RecurrentStep& step, const Tensor& sequence, const Tensors& carries, const Recurring& options) {
  ScanValues start{carries, {sequence}};
  if (options.mask) {
    Shape aligned = sequence.shape().slice(0, 2);
    while (aligned.rank() < sequence.rank()) aligned.append(1);
    start.items.push_back(ops::reshape(*options.mask, aligned));
  }
  return ops::scan(
      [&](const ScanValues& before) {
        shareDrawsAmongSteps();
        ScanValues after{step(before.items[0], splitAt(before.carries, 1).second)};
        for (std::size_t index = 0; options.mask && index < after.carries.size(); ++index) {
          const bool isZeroed = index == 0 && options.zeroesMaskedOutput;
          after.carries[index] =
              ops::where(before.items[1], after.carries[index], isZeroed ? Operand(0.0F) : before.carries[index]);
        }
        if (options.givesSequence) after.items = {after.carries[0]};
        return after;
      },
      start);
}

Tensors define(const op::Recurrence& op, const Tensors& operands) {
  const Tensor& x = operands[0];
  Tensors biases;  // a GRU has one for the input and one for the state
  if (op.hasBias) biases = op.isLstm ? Tensors{operands[3]} : ops::split(operands[3], 2);
  const auto biased = [&](const Tensor& y, std::size_t bias) { return bias < biases.size() ? y + biases[bias] : y; };

  const Shape stepsAndBatch = x.shape().slice(0, 2);
  const Tensor rows = ops::reshape(x, {stepsAndBatch.product(), x.shape()[2]});
  const Tensor projected = biased(ops::matmul(rows, operands[1]), 0);
  const Gating gating{ops::sigmoid, ops::tanh};
  const auto step = [&](const Tensor& input, const Tensors& states) {
    const Tensor product = biased(ops::matmul(states[0], operands[2]), 1);
    return op.isLstm ? lstmStep(input + product, -1, states[1], gating)
                     : gruStepResettingAfter(input, product, states[0], gating);
  };
  const Tensors carries(operands.begin() + (op.hasBias ? 4 : 3), operands.end() - (op.hasMask ? 1 : 0));
  const ScanValues end =
      recur(step, ops::reshape(projected, stepsAndBatch + projected.shape().slice(1)), carries,
            {op.hasMask ? std::optional(operands.back()) : std::nullopt, op.zeroesMaskedOutput, op.givesSequence});
  return joined(end.carries, end.items);
}

ScanValues recur(const StandardCell& cell, const Tensor& sequence, const Tensors& carries, const Recurring& options) {
  Tensors operands{toFloat(sequence), cell.kernel, cell.recurrentKernel};
  if (cell.bias) operands.push_back(*cell.bias);
  operands = joined(operands, carries);
  if (options.mask) operands.push_back(*options.mask);
  const op::Recurrence op{cell.isLstm, cell.bias.has_value(), options.mask.has_value(), options.zeroesMaskedOutput,
                          options.givesSequence};
  auto [last, items] = splitAt(applyComposite(op, operands), carries.size());
  return {std::move(last), std::move(items)};
}

}  // namespace lamina::detail
