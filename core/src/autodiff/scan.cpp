// A loop's gradient is a loop over the steps in reverse. The way forward keeps each step's carries and products, and
// the way back computes the cheap rest of the step again, which is faster than reading it from memory.
#include "ops/scan.hpp"

#include "autodiff/linearization.hpp"
#include "core/outer_products.hpp"
#include "core/tensor_access.hpp"
#include "ir/lists.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

/// A float carry passes its cotangent from step to step, even if the loop's result has none.
std::vector<bool> withFloatCarries(std::vector<bool> flags, const op::Scan& op, const Backward& node) {
  for (std::size_t carry = 0; carry < op.carries; ++carry)
    flags[carry] = node.operands[carry].dtype() == DType::Float32;
  return flags;
}

std::vector<bool> haveValues(const Gradients& cotangents) {
  std::vector<bool> flags;
  for (const std::optional<Tensor>& cotangent : cotangents) flags.push_back(cotangent.has_value());
  return flags;
}

/// Adds a traced tensor to the list, unless it is there.
std::size_t placeIn(Tensors& list, const Tensor& tensor) {
  const auto isSame = [&](const Tensor& other) {
    return TensorAccess::graph(other) == TensorAccess::graph(tensor) &&
           TensorAccess::node(other) == TensorAccess::node(tensor);
  };
  const std::size_t place = std::ranges::find_if(list, isSame) - list.begin();
  if (place == list.size()) list.push_back(tensor);
  return place;
}

class BackwardLoop {
 public:
  BackwardLoop(const op::Scan& op, const Backward& node)
      : op_(&op),
        node_(&node),
        stepInputs_(op.body->typesOf(op.body->inputs())),
        wanted_(withFloatCarries(node.wanted, op, node)),
        parts_([&](const Tensors& inputs) { return replay(*op.body, inputs); }, stepInputs_, wanted_,
               withFloatCarries(haveValues(node.cotangents), op, node), Linearization::Keeping::Costly) {
    for (std::size_t operand = 0; operand < wanted_.size(); ++operand) {
      if (wanted_[operand]) (isSequence(operand) ? collected_ : carried_).push_back(operand);
      if (operand < op.carries + op.sequences && parts_.reads(operand)) read_.push_back(operand);
    }
  }

  Gradients run() {
    ScanValues last{{}, historyOfSteps()};
    for (std::size_t item = op_->carries; item < node_->cotangents.size(); ++item) {
      if (node_->cotangents[item]) last.items.push_back(*node_->cotangents[item]);
    }
    for (const std::size_t operand : carried_) {
      const bool isGiven = operand < op_->carries && node_->cotangents[operand];
      last.carries.push_back(isGiven ? *node_->cotangents[operand] : zerosFor(operand));
    }
    const ScanValues first =
        loop([this](const ScanValues& later) { return step(later); }, last, op_->steps, !op_->isReversed);

    Gradients gradients(node_->operands.size());
    for (std::size_t index = 0; index < carried_.size(); ++index) gradients[carried_[index]] = first.carries[index];
    for (std::size_t index = 0; index < collected_.size(); ++index) gradients[collected_[index]] = first.items[index];
    const auto allRows = [&](std::size_t item) {
      const Shape& shape = first.items[item].shape();
      return ops::reshape(first.items[item], {shape[0] * shape[1], shape[2]});
    };
    for (const auto& [operand, inputs, cotangents] : deferred_) {
      gradients[operand] = OuterProducts{allRows(inputs), allRows(cotangents)}.sum();
    }
    return gradients;
  }

 private:
  bool isSequence(std::size_t operand) const {
    return operand >= op_->carries && operand < op_->carries + op_->sequences;
  }

  Tensor zerosFor(std::size_t operand) const {
    return ops::broadcastTo(beside(node_->result(), Tensor::zeros({})), stepInputs_[operand].shape);
  }

  /// Has the way forward keep more. Gives a sequence for each of `read_`, and then for each value that `parts_` keeps.
  Tensors historyOfSteps() const {
    op::Scan keeping = *op_;
    keeping.body = traceGraph(stepInputs_, [this](const Tensors& inputs) {
      Tensors outputs = parts_.forward(inputs);
      for (const std::size_t operand : read_) {
        if (!isSequence(operand)) outputs.push_back(inputs[operand]);
      }
      return outputs;
    });
    TensorTypes types = splitAt(keeping.body->typesOf(keeping.body->outputs()), node_->results.size()).second;
    for (TensorType& type : types) type.shape = Shape{op_->steps} + type.shape;
    const auto [kept, carries] = splitAt(node_->widen(keeping, types), parts_.keptTypes().size());

    Tensors history = carries;
    for (const std::size_t operand : read_) {
      if (isSequence(operand)) history.push_back(node_->operands[operand]);
    }
    return joined(history, kept);
  }

  /// It carries the cotangents of the carries, and then the running totals for what the body takes from outside.
  ScanValues step(const ScanValues& later) {
    Tensors inputs = node_->operands;
    const auto [read, rest] = splitAt(later.items, read_.size());
    for (std::size_t index = 0; index < read.size(); ++index) inputs[read_[index]] = read[index];
    const auto [kept, ofItems] = splitAt(rest, parts_.keptTypes().size());
    const std::size_t floatCarries = std::ranges::lower_bound(carried_, op_->carries) - carried_.begin();
    const Gradients gradients =
        parts_.backward(inputs, kept, joined(splitAt(later.carries, floatCarries).first, ofItems));

    const auto gradientOf = [&](std::size_t operand) {
      return gradients[operand] ? *gradients[operand] : zerosFor(operand);
    };
    ScanValues earlier{later.carries};
    for (const std::size_t operand : collected_) earlier.items.push_back(gradientOf(operand));
    for (std::size_t index = 0; index < carried_.size(); ++index) {
      const Tensor gradient = gradientOf(carried_[index]);
      if (index < floatCarries) {
        earlier.carries[index] = gradient;
      } else if (const std::optional<OuterProducts> factors = outerProductsOf(gradient)) {
        deferred_.push_back(
            {carried_[index], placeIn(earlier.items, factors->inputs), placeIn(earlier.items, factors->cotangents)});
      } else {
        earlier.carries[index] = later.carries[index] + gradient;
      }
    }
    return earlier;
  }

  const op::Scan* op_;
  const Backward* node_;
  TensorTypes stepInputs_;
  std::vector<bool> wanted_;
  Linearization parts_;
  // Lists of operands.
  std::vector<std::size_t> carried_;    // whose gradients are carries of the way back
  std::vector<std::size_t> collected_;  // whose gradients are its items
  std::vector<std::size_t> read_;       // that change from step to step, and that it reads

  /// A matrix whose gradient is one product after the loop, of two of its items, and not a sum of thin ones.
  struct Deferred {
    std::size_t operand;
    std::size_t inputs;
    std::size_t cotangents;
  };
  std::vector<Deferred> deferred_;
};

}  // namespace

Gradients differentiate(const op::Scan& op, const Backward& node) { return BackwardLoop(op, node).run(); }

}  // namespace lamina::detail
