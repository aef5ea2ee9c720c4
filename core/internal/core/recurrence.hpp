// The equations of recurrent layers. A step gives its output, and then its new states. The carries are the same: a
// masked step repeats the output before it.
#pragma once

#include <lamina/core/ops/scan.hpp>

#include <optional>

namespace lamina::detail {

struct Gating {
  std::function<Tensor(const Tensor&)> gate;
  std::function<Tensor(const Tensor&)> activate;
};

/// `sums` has the four gates' inputs along the `axis`.
Tensors lstmStep(const Tensor& sums, int axis, const Tensor& memory, const Gating& gating);

/// `projected` has the input's terms for the update gate, the reset gate and the candidate. `recurrent` has the
/// state's for the two gates, and `remember` gives the state's for the candidate, given the reset gate.
Tensors gruStep(const Tensor& projected, const Tensors& recurrent,
                const std::function<Tensor(const Tensor& reset)>& remember, const Tensor& state, const Gating& gating);

/// The same where the reset gate comes after the state's `product`, which has all three terms.
Tensors gruStepResettingAfter(const Tensor& projected, const Tensor& product, const Tensor& state,
                              const Gating& gating);

struct Recurring {
  std::optional<Tensor> mask{};  ///< (steps, batch)
  bool zeroesMaskedOutput = false;
  bool givesSequence = false;  ///< The outputs of all the steps, as the one item of the result
};

using RecurrentStep = std::function<Tensors(const Tensor& input, const Tensors& states)>;

/// Takes the `step` for each slice of a `sequence` of (steps, batch, ...).
ScanValues recur(const RecurrentStep& step, const Tensor& sequence, const Tensors& carries, const Recurring& options);

/// An LSTM, or a GRU that resets after its product, with sigmoid gates, tanh and no dropout. Libraries have kernels for
/// just these.
struct StandardCell {
  bool isLstm;
  Tensor kernel;
  Tensor recurrentKernel;
  std::optional<Tensor> bias;
};

/// The same for such a cell, as one op that projects the sequence too.
ScanValues recur(const StandardCell& cell, const Tensor& sequence, const Tensors& carries, const Recurring& options);

}  // namespace lamina::detail
