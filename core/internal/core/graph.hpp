#pragma once

#include "core/op.hpp"

#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace lamina::detail {

using NodeId = int;
using TensorTypes = std::vector<TensorType>;

/// One op. To the nodes that read it, it is that op's first result.
struct Node {
  Op op;
  std::vector<NodeId> operands;
  TensorType type;
  std::shared_ptr<const std::string> origin{};  ///< The layer that it is a part of, for errors as it runs
  TensorTypes laterTypes{};                     ///< Of its other results, which are read through `op::Result`

  /// Of all its results.
  TensorTypes types() const;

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
  NodeId addConstant(const Tensor& value);
  /// Gives a node another op, with the same operands, whose results begin with those that it had.
  void widen(NodeId id, Op op, const TensorTypes& moreTypes);

  /// Frees the value of a Constant that nothing will read.
  void discard(NodeId id) { nodes_.at(id) = {op::Constant{}, {}, Tensor().type()}; }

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
  void setOutputs(std::vector<NodeId> outputs) { outputs_ = std::move(outputs); }

  Role role() const { return role_; }
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  const Node& operator[](NodeId id) const { return nodes_.at(id); }
  const std::vector<NodeId>& inputs() const { return inputs_; }
  const std::vector<NodeId>& outputs() const { return outputs_; }
  TensorTypes typesOf(const std::vector<NodeId>& nodes) const;

  /// The node's value if it is a Constant, and otherwise null.
  const Tensor* constant(NodeId id) const;

 private:
  std::deque<Node> nodes_;  // so that references to nodes outlast `add`
  std::vector<NodeId> inputs_;
  std::vector<NodeId> outputs_;
  Role role_;
  std::uint64_t serial_;
  Tensors captures_;
  std::shared_ptr<const std::string> origin_;
};

/// One op on the graph's inputs, whose results are its outputs.
Graph graphOf(const Op& op, std::span<const TensorType> operands, std::span<const TensorType> results);

/// How often each node is read by an output, or by a node that an output needs.
std::vector<int> countUses(const Graph& graph);

}  // namespace lamina::detail
