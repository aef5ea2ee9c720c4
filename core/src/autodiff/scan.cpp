// A loop's gradient is a loop over the steps in reverse. Only the carries of each step are kept from the way forward,
// and the rest of the step is computed again.
#include <lamina/core/gradients.hpp>

#include "autodiff/rules.hpp"
#include "ops/rules.hpp"

namespace lamina::detail {
namespace {

Tensors part(const Tensors& all, std::size_t first, std::size_t count) {
  const std::span<const Tensor> range = std::span(all).subspan(first, count);
  return {range.begin(), range.end()};
}

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Tensors reversed(Tensors sequences) {
  for (Tensor& sequence : sequences) sequence = ops::flip(sequence, 0);
  return sequences;
}

class BackwardLoop {
 public:
  BackwardLoop(const op::Scan& op, const Backward& node)
      : op_(&op),
        node_(&node),
        stepInputs_(op.carries + op.sequences),
        sequences_(part(node.operands, op.carries, op.sequences)),
        captures_(part(node.operands, stepInputs_, node.operands.size() - stepInputs_)) {
    for (std::size_t index = 0; index < node.operands.size(); ++index) {
      if (index < op.carries || node.wanted[index]) varying_.push_back(index);
    }
  }

  Gradients run() const {
    const Tensors cotangents = splitCotangent();
    const std::size_t carries = op_->carries;
    ScanValues last{part(cotangents, 0, carries),
                    reversed(joined(joined(carriesOfEachStep(), sequences_),
                                    part(cotangents, carries, cotangents.size() - carries)))};
    for (const std::size_t index : varying_) {
      if (index >= stepInputs_) last.carries.push_back(Tensor::zeros(node_->operands[index].shape()));
    }
    const ScanValues first = ops::scan([this](const ScanValues& later) { return step(later); }, last);

    Gradients gradients(node_->operands.size());
    auto carry = first.carries.begin();
    auto item = first.items.begin();
    for (const std::size_t index : varying_) gradients[index] = isSequence(index) ? ops::flip(*item++, 0) : *carry++;
    return gradients;
  }

 private:
  bool isSequence(std::size_t operand) const { return operand >= op_->carries && operand < stepInputs_; }

  Tensors splitCotangent() const {
    Shapes shapes;
    for (const NodeId output : op_->body->outputs()) {
      const Shape& shape = (*op_->body)[output].type.shape;
      shapes.push_back(shapes.size() < op_->carries ? shape : Shape{sequences_[0].shape()[0]} + shape);
    }
    return unpack(node_->cotangent, shapes);
  }

  Tensors carriesOfEachStep() const {
    const auto record = [this](const ScanValues& before) {
      const Tensors outputs = replay(*op_->body, joined(joined(before.carries, before.items), captures_));
      return ScanValues{part(outputs, 0, op_->carries), before.carries};
    };
    return ops::scan(record, {part(node_->operands, 0, op_->carries), sequences_}).items;
  }

  /// It carries the cotangents of the carries, and then the running totals for what the body takes from outside.
  ScanValues step(const ScanValues& later) const {
    Tensors arguments = joined(part(later.items, 0, stepInputs_), captures_);
    Tensors inputs;
    for (const std::size_t index : varying_) inputs.push_back(arguments[index]);
    const auto body = [&](const Tensors& parameters) {
      for (std::size_t place = 0; place < varying_.size(); ++place) arguments[varying_[place]] = parameters[place];
      return replay(*op_->body, arguments);
    };
    const Tensors cotangents =
        joined(part(later.carries, 0, op_->carries), part(later.items, stepInputs_, later.items.size() - stepInputs_));
    const Tensors gradients = vjp(body, inputs, cotangents).gradients;

    ScanValues earlier;
    for (std::size_t place = 0; place < varying_.size(); ++place) {
      const Tensor& gradient = gradients[place];
      if (isSequence(varying_[place])) {
        earlier.items.push_back(gradient);
      } else {
        earlier.carries.push_back(place < op_->carries ? gradient : later.carries[earlier.carries.size()] + gradient);
      }
    }
    return earlier;
  }

  const op::Scan* op_;
  const Backward* node_;
  std::size_t stepInputs_;
  Tensors sequences_;
  Tensors captures_;
  std::vector<std::size_t> varying_;  // the operands to differentiate by
};

}  // namespace

Gradients differentiate(const op::Scan& op, const Backward& node) { return BackwardLoop(op, node).run(); }

}  // namespace lamina::detail
