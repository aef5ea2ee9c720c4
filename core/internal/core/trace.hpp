#pragma once

#include <lamina/core/tensor.hpp>

#include <memory>
#include <string>

namespace lamina::detail {

/// Records the ops that are applied to its tensors.
class Trace {
 public:
  Trace();

  /// A tensor that each run supplies. Inputs are numbered in the order in which they are made.
  Tensor input(const TensorType& type);
  /// `value` as a node, so that ops on it are recorded rather than run.
  Tensor constant(const Tensor& value);
  /// Ends the trace, and gives the graph that computes `outputs`.
  Graph finish(const Tensors& outputs);
  std::size_t inputCount() const;

  /// The place that errors name, for the ops recorded from now on. Gives the one before.
  using Origin = std::shared_ptr<const std::string>;
  Origin setOrigin(Origin origin);

 private:
  std::shared_ptr<Graph> graph_;
};

}  // namespace lamina::detail
