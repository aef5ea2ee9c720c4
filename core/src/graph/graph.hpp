#pragma once

#include "graph/op.hpp"

#include <deque>
#include <vector>

namespace lamina::detail {

using NodeId = int;

/// One op, which gives one value.
struct Node {
  Op op;
  std::vector<NodeId> operands;
  TensorType type;

  /// The op if it is a `Kind`, and otherwise null.
  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&op);
  }
};

/// A pure function from its Input nodes, in order, to its outputs. Every node stands after its operands.
class Graph {
 public:
  NodeId add(Node node);
  NodeId addConstant(const Tensor& value);
  void setOutputs(std::vector<NodeId> outputs) { outputs_ = std::move(outputs); }

  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  const Node& operator[](NodeId id) const { return nodes_.at(id); }
  const std::vector<NodeId>& outputs() const { return outputs_; }
  /// The node's value if it is a Constant, and otherwise null.
  const Tensor* constant(NodeId id) const;

 private:
  std::deque<Node> nodes_;  // so that references to nodes outlast `add`
  std::vector<NodeId> outputs_;
};

/// Gives the result of `op`, whose `type` the caller has worked out and checked. The op runs at once if the operands
/// hold values, and is recorded if one is traced.
Tensor apply(Op op, const Tensors& operands, const TensorType& type);

}  // namespace lamina::detail
