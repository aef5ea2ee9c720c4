#pragma once

#include "ir/op.hpp"

#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace lamina::detail {

using NodeId = int;

/// One op, which gives one value.
struct Node {
  Op op;
  std::vector<NodeId> operands;
  TensorType type;
  std::shared_ptr<const std::string> origin{};  ///< The layer that it is a part of, for errors as it runs

  /// The op if it is a `Kind`, and otherwise null.
  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&op);
  }
};

/// A pure function from its Input nodes, in order, to its outputs. Every node stands after its operands.
class Graph {
 public:
  /// An inner graph, such as a loop's body, may use tensors of the graphs around it. An outline is never run, and may
  /// use bare types.
  enum class Role : std::uint8_t { Whole, Inner, Outline };

  explicit Graph(Role role = Role::Whole);

  NodeId add(Node node);
  /// The node for a tensor. An inner graph gains an input for each one from the graphs around it.
  NodeId nodeFor(const Tensor& tensor);
  /// The tensors behind those inputs.
  Tensors takeCaptures() { return std::exchange(captures_, {}); }
  /// A body is begun after the graphs around it.
  bool isNewerThan(const Graph& other) const { return serial_ > other.serial_; }
  /// For the nodes added from now on. Gives the one before.
  std::shared_ptr<const std::string> setOrigin(std::shared_ptr<const std::string> origin) {
    return std::exchange(origin_, std::move(origin));
  }
  void setOutputs(const Tensors& outputs);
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
  Role role_;
  std::uint64_t serial_;
  Tensors captures_;
  std::shared_ptr<const std::string> origin_;
};

/// How often each node is read by an output, or by a node that an output needs.
std::vector<int> countUses(const Graph& graph);

/// Two for each multiply-add in a node's matrix products and convolutions, as their definitions have them. NaN if that
/// depends on an unknown size.
double countFlops(const Graph& graph, const Node& node);

/// Applies a graph's ops again, to other inputs.
Tensors replay(const Graph& graph, const Tensors& inputs);

/// Gives the result of `op`, whose `type` the caller has worked out and checked. The op runs at once if the operands
/// hold values, and is recorded if one is traced.
Tensor apply(Op op, const Tensors& operands, const TensorType& type);

/// Runs one op at once. The back end defines it.
Tensor evaluate(const Op& op, const Tensors& operands, const TensorType& result);

}  // namespace lamina::detail
