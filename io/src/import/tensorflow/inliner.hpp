#pragma once

#include "containers/tensorflow/graph_def.hpp"
#include "import/tensorflow/function.hpp"

namespace lamina::detail::tf {

/// Copies nodes from a file into one Function, with the nodes of each function that they call in that call's place.
class Inliner {
 public:
  /// What to read in a node's place, if anything.
  using Feed = std::function<std::optional<Edge>(const NodeDef&)>;

  explicit Inliner(const GraphDef& graph) : Inliner(graph, std::make_shared<std::size_t>(), 0) {}

  Edge add(Node node);
  /// Gives the results of one of the graph's functions.
  Edges call(const std::string& function, const Edges& arguments) { return call(function, arguments, ""); }
  /// Gives those tensors of the graph itself.
  Edges fetch(const std::vector<std::string>& tensors, const Feed& feed = {});

  /// As far as it is copied.
  const Function& function() const { return function_; }
  /// With its idioms replaced, and pruned.
  Function finish(Edges results) &&;

 private:
  class Scope;

  Inliner(const GraphDef& graph, std::shared_ptr<std::size_t> count, int depth)
      : graph_(&graph), count_(std::move(count)), depth_(depth) {}

  FunctionDef definitionOf(const std::string& function) const;
  Edges call(const std::string& function, const Edges& arguments, const std::string& prefix);
  Edges call(const FunctionDef& function, const Edges& arguments, const std::string& prefix);
  Function body(const std::string& function) const;
  void spend(std::size_t nodes) const;

  const GraphDef* graph_;
  std::shared_ptr<std::size_t> count_;  // of the nodes, with those of its bodies
  int depth_;
  Function function_;
};

}  // namespace lamina::detail::tf
