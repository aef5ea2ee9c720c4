#pragma once

#include "autodiff/rules.hpp"

namespace lamina::detail {

/// A function and its gradient, cut in two: a way forward that keeps some of its values, and a way back that reads
/// them.
class Linearization {
 public:
  /// Which values are kept, rather than computed again on the way back.
  enum class Keeping : std::uint8_t { All, Costly };

  /// The gradient is for the `wanted` inputs, from cotangents of the `seeded` outputs.
  Linearization(const TensorFunction& function, const TensorTypes& inputs, const std::vector<bool>& wanted,
                const std::vector<bool>& seeded, Keeping keeping);

  /// The function's outputs, and then the kept values.
  Tensors forward(const Tensors& inputs) const;
  TensorTypes keptTypes() const { return graph_->typesOf(kept_); }

  /// Whether the way back reads an input. It may be given anything for one that it does not.
  bool reads(std::size_t input) const { return isRead_[graph_->inputs()[input]]; }
  /// A gradient for each input, given a cotangent for each seeded output.
  Gradients backward(const Tensors& inputs, const Tensors& kept, const Tensors& cotangents) const;

 private:
  void chooseKept(NodeId firstBackward, Keeping keeping);

  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();  // whose inputs are the function's, and the cotangents
  std::vector<NodeId> outputs_;
  std::vector<NodeId> gradients_;
  std::vector<std::size_t> gradientsInputs_;  // whose they are
  std::vector<NodeId> kept_;
  std::vector<bool> isRead_;
};

}  // namespace lamina::detail
