#pragma once

#include "core/fail.hpp"
#include "core/graph.hpp"
#include "functions/size_formulas.hpp"

#include <algorithm>

namespace lamina::detail {

/// Builds a Function from graphs that differ only in their sizes, a node at a time.
class Translator {
 public:
  Translator(std::vector<Graph> graphs, const TensorTypes& inputs);

  Function run() &&;

 private:
  // The node at hand.

  template <class Kind>
  const Kind& opIn(const Graph& graph) const {
    return *graph[id_].as<Kind>();
  }

  template <class Read>
  bool isSteadyBy(const Read& read) const {
    return std::ranges::all_of(graphs_, [&](const Graph& graph) { return read(graph) == read(graphs_[0]); });
  }

  /// One of its attributes. Throws ValueError if that varies.
  template <class Kind, class Attribute>
  Attribute steady(Attribute Kind::* member) const {
    if (!isSteadyBy([&](const Graph& graph) { return opIn<Kind>(graph).*member; })) refuseVarying();
    return opIn<Kind>(graphs_[0]).*member;
  }

  [[noreturn]] void refuseVarying() const;
  const Node& node() const { return graphs_[0][id_]; }
  NodeId operandId(std::size_t index = 0) const { return node().operands.at(index); }
  const Argument& operand(std::size_t index = 0) const { return values_[operandId(index)]; }

  // Sizes.

  Series seriesOf(const std::function<std::int64_t(const Graph&)>& read) const;
  std::vector<Series> shapeOf(NodeId id) const;
  /// Throws ValueError if it has no formula.
  Argument number(const Series& series);
  Argument::List sizes(const std::vector<Series>& shape);

  // Nodes of the Function.

  Argument add(std::string_view kind, const NamedArguments& arguments) { return function_.add(kind, arguments); }
  Argument unary(std::string_view kind, const Argument& x) { return add(kind, {{"x", x}}); }
  Argument binary(std::string_view kind, const Argument& left, const Argument& right) {
    return add(kind, {{"x1", left}, {"x2", right}});
  }
  Argument castTo(const Argument& x, DType dtype);
  Argument range(const Argument& count);
  Argument take(const Argument& x, const Argument& indices, int axis);
  Argument reshape(const Argument& x, const std::vector<Series>& from, const std::vector<Series>& to);
  Argument moveAxis(const Argument& x, int from, int to);

  // Each of these gives the value of the node at hand.

  template <class Kind>
  Argument translate(const Kind& /*op*/) {
    fail<ValueError>("Keras has no op node for its {}", Kind::name);
  }
  Argument translate(const op::Constant& op);
  Argument translate(const op::Unary& op);
  Argument translate(const op::Binary& op);
  Argument translate(const op::Compare& op);
  Argument translate(const op::Select& op);
  Argument translate(const op::Cast& op);
  Argument translate(const op::Reduce& op);
  Argument translate(const op::CumSum& op);
  Argument translate(const op::Sort& op);
  Argument translate(const op::Random& op);
  Argument translate(const op::MatMul& op);
  Argument translate(const op::Softmax& op);
  Argument translate(const op::Attention& op);

  Argument translate(const op::Reshape& op);
  Argument translate(const op::Transpose& op);
  Argument translate(const op::Broadcast& op);
  Argument translate(const op::Slice& op);
  Argument translate(const op::Gather& op);
  Argument translate(const op::Put& op);
  Argument translate(const op::ScatterAdd& op);
  Argument translate(const op::Concat& op);
  Argument translate(const op::Pad& op);
  Argument scatter(const Argument& rows, int axis, std::size_t updates, const Argument& reduction);

  Argument translate(const op::Conv& op);
  Argument translate(const op::Pool& op);
  Argument translate(const op::Resize& op);
  /// "valid" or "same", or nothing for other margins.
  template <class Kind>
  std::optional<std::string_view> namedPadding() const;
  Argument padSpatially(const Argument& x, const op::Window& window);
  bool isWholeResize(NodeId id) const;
  bool isHalfOfResize(NodeId id) const;
  Argument resizeByTable(const op::Resize& op);
  Argument resizeByArithmetic(const op::Resize& op);

  std::vector<Graph> graphs_;
  std::vector<int> uses_;
  Function function_;
  SizeFormulas formulas_{function_};
  Argument::List values_;
  NodeId id_ = 0;
};

}  // namespace lamina::detail
