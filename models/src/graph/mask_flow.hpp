#pragma once

#include "models/model_graph.hpp"

namespace lamina::detail {

/// The masks of a graph's values during one run. Keras keeps a mask on the tensor itself, so a call that takes one off
/// or puts one on changes it for every later reader, also of a layer that gave that very tensor back.
class MaskFlow {
 public:
  using Value = ModelGraph::Value;

  MaskFlow(const ModelGraph& graph, bool training, const std::vector<std::size_t>& firstOfSame = {});

  /// The steps, in an order that gives each the masks that it sees in Keras.
  const std::vector<std::size_t>& order() const { return order_; }

  const Mask& of(Value value) const;

  /// Before a call: leaves the masks that it names on its inputs, if it does that, and tells a model which are one
  /// tensor.
  void attach(std::size_t step, ForwardOptions& options);

  /// After it: takes the masks of its outputs, and what it did to those of its inputs.
  void record(std::size_t step, Masks outputs, const std::map<std::size_t, Mask>& leftOnInputs);

  /// The masks of the graph's own inputs that have been changed.
  const std::map<std::size_t, Mask>& leftOnInputs() const { return leftOnInputs_; }

 private:
  using Key = std::pair<std::size_t, std::size_t>;

  /// The earliest value that is the same tensor in Keras.
  Key originOf(Value value) const;
  void set(Value value, const Mask& mask);
  void follow(std::size_t step, bool training);

  const ModelGraph* graph_;
  std::vector<std::size_t> order_;
  std::vector<Masks> masks_;
  std::map<Key, Key> origins_;
  std::map<std::size_t, Mask> leftOnInputs_;
};

}  // namespace lamina::detail
