// The walk over the graph, its constants, and its arithmetic.
#include "functions/translator.hpp"

#include <lamina/core/ops.hpp>

#include "core/tensor_access.hpp"
#include "functions/probes.hpp"
#include "layers/translation.hpp"

#include <cmath>
#include <numeric>

namespace lamina::detail {
namespace {

/// Bit for bit, so that NaNs are equal.
bool haveSameElements(const Tensor& left, const Tensor& right) {
  return left.type() == right.type() && visitNumeric(left.dtype(), [&]<class T>(T) {
           return std::ranges::equal(std::as_bytes(left.values<T>()), std::as_bytes(right.values<T>()));
         });
}

/// Nothing unless all its elements are that one.
std::optional<Tensor> fillerOf(const Tensor& constant) {
  if (constant.shape().elementCount() == 0) return std::nullopt;
  Tensor first = ops::take(ops::reshape(constant, {-1}), Operand(0).tensor());
  return haveSameElements(ops::broadcastTo(first, constant.shape()), constant) ? std::optional(first) : std::nullopt;
}

}  // namespace

Function translateToFunction(const TensorsFunction& function, const TensorTypes& inputs) {
  return Translator(Probes(function, inputs).alikeGraphs(), inputs).run();
}

Translator::Translator(std::vector<Graph> graphs, const TensorTypes& inputs)
    : graphs_(std::move(graphs)), uses_(countUses(graphs_[0])), function_(inputs), values_(graphs_[0].size()) {}

Function Translator::run() && {
  const Graph& graph = graphs_[0];
  for (; id_ < graph.size(); ++id_) {
    if (const auto input = std::ranges::find(graph.inputs(), id_); input != graph.inputs().end()) {
      if (input == graph.inputs().begin()) continue;  // the key of its random numbers
      values_[id_] = Argument::Value{static_cast<std::size_t>(input - graph.inputs().begin()) - 1};
    } else if (uses_[id_] != 0 && !isHalfOfResize(id_)) {
      values_[id_] = castTo(std::visit([this](const auto& op) { return translate(op); }, node().op), node().type.dtype);
    } else {
      continue;
    }
    for (int axis = 0; const Series& series : shapeOf(id_)) formulas_.noteAxis(values_[id_], axis++, series);
  }
  for (const NodeId output : graph.outputs()) {
    id_ = output;
    // Later layers may need a size that only the probes showed.
    const std::vector<Series> shape = shapeOf(output);
    const bool showsAll =
        std::ranges::equal(shape, function_.typeOf(values_[output]).shape, {}, isSteady, &Dim::isKnown);
    function_.addOutput(showsAll ? values_[output] : reshape(values_[output], shape, shape));
  }
  return std::move(function_);
}

void Translator::refuseVarying() const {
  fail<ValueError>("it is not clear how its {} depends on a size that is None", nameOf(node().op));
}

Series Translator::seriesOf(const std::function<std::int64_t(const Graph&)>& read) const {
  Series series;
  std::ranges::transform(graphs_, std::back_inserter(series), read);
  return series;
}

std::vector<Series> Translator::shapeOf(NodeId id) const {
  std::vector<Series> shape(graphs_[0][id].type.shape.rank());
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    shape[axis] = seriesOf([&](const Graph& graph) { return graph[id].type.shape[axis].value(); });
  }
  return shape;
}

Argument Translator::number(const Series& series) {
  const std::optional<Argument> found = formulas_.find(series);
  if (!found) refuseVarying();
  return *found;
}

Argument::List Translator::sizes(const std::vector<Series>& shape) {
  Argument::List all;
  for (const Series& series : shape) all.push_back(number(series));
  return all;
}

Argument Translator::castTo(const Argument& x, DType dtype) {
  return function_.typeOf(x).dtype == dtype ? x : add("Cast", {{"x", x}, {"dtype", toString(dtype)}});
}

Argument Translator::range(const Argument& count) {
  const Argument ones = add("BroadcastTo", {{"x", 1}, {"shape", Argument::List(1, count)}});
  return binary("Subtract", add("Cumsum", {{"x", ones}, {"axis", 0}}), 1);
}

Argument Translator::take(const Argument& x, const Argument& indices, int axis) {
  return add("Take", {{"x", x}, {"indices", indices}, {"axis", axis}});
}

Argument Translator::moveAxis(const Argument& x, int from, int to) {
  return from == to ? x : add("Moveaxis", {{"x", x}, {"source", from}, {"destination", to}});
}

/// One that varies must be filled with a single number: a steady one, or a size.
Argument Translator::translate(const op::Constant& op) {
  const auto valueIn = [this](const Graph& graph) { return *graph.constant(id_); };
  if (std::ranges::all_of(graphs_, [&](const Graph& graph) { return haveSameElements(valueIn(graph), op.value); })) {
    return Argument::simplest(op.value);
  }
  Tensors fillers;
  for (const Graph& graph : graphs_) {
    const std::optional<Tensor> filler = fillerOf(valueIn(graph));
    if (!filler) refuseVarying();
    fillers.push_back(*filler);
  }
  Argument filler = Argument::simplest(fillers[0]);
  if (!std::ranges::all_of(fillers, [&](const Tensor& each) { return haveSameElements(each, fillers[0]); })) {
    const Tensor all = ops::stack(fillers);
    const Tensor whole = ops::cast(all, DType::Int64);
    if (!haveSameElements(ops::cast(whole, all.dtype()), all)) refuseVarying();
    filler = castTo(number(whole.toVector<std::int64_t>()), all.dtype());
  }
  return op.value.rank() == 0 ? filler : add("BroadcastTo", {{"x", filler}, {"shape", sizes(shapeOf(id_))}});
}

Argument Translator::translate(const op::Unary& /*op*/) {
  using enum op::Unary::Kind;
  const float alpha = steady(&op::Unary::alpha);
  const float beta = steady(&op::Unary::beta);
  const auto clip = [&](const Argument& x, float low, float high) {
    if (low == 0 && (high == 6 || std::isinf(high))) return unary(high == 6 ? "Relu6" : "Relu", x);
    return add("Clip", {{"x", x}, {"x_min", low}, {"x_max", high}});
  };
  switch (steady(&op::Unary::kind)) {
    case Abs: return unary("Absolute", operand());
    case Sqrt: return unary("Sqrt", operand());
    case Exp: return unary("Exp", operand());
    case Log: return unary("Log", operand());
    case Log1p: return unary("Log1p", operand());
    case Expm1: return unary("Expm1", operand());
    case Sin: return unary("Sin", operand());
    case Cos: return unary("Cos", operand());
    case Erf: return unary("Erf", operand());
    case Floor: return unary("Floor", operand());
    case Round: return unary("Round", operand());
    case Tanh: return unary("Tanh", operand());
    case Sigmoid: return unary("Sigmoid", operand());
    case Softplus: return unary("Softplus", operand());
    case Silu: return unary("Silu", operand());
    case Mish: return binary("Multiply", operand(), unary("Tanh", unary("Softplus", operand())));
    case HardSilu: return unary("HardSilu", operand());
    case Gelu: return add("Gelu", {{"x", operand()}, {"approximate", false}});
    case LeakyRelu: return add("LeakyRelu", {{"x", operand()}, {"negative_slope", alpha}});
    case Elu: return add("Elu", {{"x", operand()}, {"alpha", alpha}});
    case HardSigmoid: return clip(binary("Add", binary("Multiply", operand(), alpha), 0.5), 0, 1);
    case Clip: break;
  }
  return clip(operand(), alpha, beta);
}

Argument Translator::translate(const op::Binary& /*op*/) {
  using enum op::Binary::Kind;
  const auto both = [this](std::string_view kind) { return binary(kind, operand(0), operand(1)); };
  const bool isLogic = node().type.dtype == DType::Bool;
  switch (steady(&op::Binary::kind)) {
    case Add: return both("Add");
    case Subtract: return both("Subtract");
    case Multiply: return operandId(0) == operandId(1) ? unary("Square", operand()) : both("Multiply");
    case Divide: return both("TrueDivide");
    case Maximum: return both(isLogic ? "LogicalOr" : "Maximum");
    case Minimum: return both(isLogic ? "LogicalAnd" : "Minimum");
    case FloorDivide: return both("FloorDivide");
    case Mod: return both("Mod");
    case Power: return both("Power");
    case Atan2: break;
  }
  return both("Arctan2");
}

Argument Translator::translate(const op::Compare& /*op*/) {
  const op::Compare::Kind kind = steady(&op::Compare::kind);
  if (kind == op::Compare::Kind::Equal) return binary("Equal", operand(0), operand(1));
  const auto ordered = [this](const Argument& x) {
    return function_.typeOf(x).dtype == DType::Bool ? castTo(x, DType::Int32) : x;
  };
  return binary(kind == op::Compare::Kind::Less ? "Less" : "LessEqual", ordered(operand(0)), ordered(operand(1)));
}

Argument Translator::translate(const op::Select& /*op*/) {
  return add("Where", {{"condition", operand(0)}, {"x1", operand(1)}, {"x2", operand(2)}});
}

Argument Translator::translate(const op::Cast& op) { return castTo(operand(), op.dtype); }

Argument Translator::translate(const op::Reduce& /*op*/) {
  using enum op::Reduce::Kind;
  std::vector<int> axes(steady(&op::Reduce::last) - steady(&op::Reduce::first));
  std::iota(axes.begin(), axes.end(), steady(&op::Reduce::first));
  const auto reduce = [&](std::string_view kind) {
    return add(kind, {{"x", operand()}, {"axis", axes}, {"keepdims", true}});
  };
  const bool isLogic = node().type.dtype == DType::Bool;
  switch (steady(&op::Reduce::kind)) {
    case Sum: return reduce("Sum");
    case Mean: return reduce("Mean");
    case Max: return reduce(isLogic ? "Any" : "Max");
    case Min: return reduce(isLogic ? "All" : "Min");
    case Product: break;
  }
  return reduce("Prod");
}

Argument Translator::translate(const op::CumSum& /*op*/) { return add("Cumsum", {{"x", operand()}, {"axis", -1}}); }

Argument Translator::translate(const op::Sort& /*op*/) {
  return unary(steady(&op::Sort::givesOrder) ? "Argsort" : "Sort", operand());
}

Argument Translator::translate(const op::Random& /*op*/) {
  return add("RandomUniform", {{"x", Argument::Value{0}}, {"shape", sizes(shapeOf(id_))}});
}

Argument Translator::translate(const op::MatMul& /*op*/) { return binary("Matmul", operand(0), operand(1)); }

Argument Translator::translate(const op::Softmax& /*op*/) {
  return add(steady(&op::Softmax::logarithm) ? "LogSoftmax" : "Softmax", {{"x", operand()}, {"axis", -1}});
}

Argument Translator::translate(const op::Attention& op) {
  if (!isSteadyBy([this](const Graph& graph) { return opIn<op::Attention>(graph).visibility.isCausal; }))
    refuseVarying();
  return add("DotProductAttention", {{"query", operand(0)},
                                     {"key", operand(1)},
                                     {"value", operand(2)},
                                     {"mask", op.masks != 0 ? operand(op::Attention::firstMask) : Argument()},
                                     {"scale", 1.0},
                                     {"is_causal", op.visibility.isCausal}});
}

}  // namespace lamina::detail
