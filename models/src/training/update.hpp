#pragma once

#include "core/program.hpp"
#include "training/update_rule.hpp"

#include <optional>

namespace lamina::detail {

/// What one batch asks of one weight, in traced tensors.
struct Proposal {
  VariablePtr variable;
  std::string path;
  std::optional<Tensor> assigned{};  ///< By a layer, before the optimizer's step
  std::optional<Tensor> gradient{};
  std::optional<Tensor> rows{};    ///< If set, the gradient has just these. See SparseRows
  std::optional<Tensor> factor{};  ///< If set, the gradient is a column, which this row multiplies
};

/// The second half of a training step, which writes over the weights and the optimizer's slots. The first half works
/// out the same values, only to see that they are finite. So a bad batch changes nothing, and yet nothing is kept
/// twice.
class Update {
 public:
  /// Where a run finds the tensors that it replaces, and then the rule's clock.
  struct Operands {
    std::vector<Tensor*> replaced;
    Tensors clock;
  };

  Update(Device& device, UpdateRule rule, std::vector<Proposal> proposals);

  /// The proposals' tensors, which the first half hands over.
  Tensors handedOver() const;
  /// Adds the operands to the first half's inputs, and gives a scalar that is finite if all the new values are.
  Tensor traceCheck(Trace& trace) const;

  const StateParts& parts() const { return parts_; }
  std::int64_t workspaceBytes() const { return program_->workspaceBytes(); }

  /// Sets each weight in the `change` to the value that it has.
  Operands operandsIn(Change& change, OptimizerState& state, double learningRate) const;
  /// For `Change::commitAfter`. It throws only before it has changed anything.
  void run(const Operands& operands, Buffers handedOver, const Buffer& workspace, Queue& queue,
           std::vector<StepProfile>* profile) const;

 private:
  /// For each proposal its weight and then its slots, and last the tensors that all share.
  using Groups = std::vector<Tensors>;

  Groups addInputs(Trace& trace) const;
  /// Hands each group's new values to `use` before it traces the next, so that only one group's are in memory at a
  /// time. They are of just the rows that change. Adds the clock to the inputs.
  void advance(Trace& trace, const std::vector<Proposal>& proposals, const Groups& groups,
               const std::function<void(std::size_t group, const Tensors& values)>& use) const;

  Device* device_;
  UpdateRule rule_;
  std::vector<Proposal> proposals_;
  StateParts parts_;
  std::shared_ptr<const Program> program_;
};

}  // namespace lamina::detail
