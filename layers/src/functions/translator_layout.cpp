// The ops that move elements.
#include "functions/translator.hpp"

namespace lamina::detail {
namespace {

bool isAlwaysOne(const Series& sizes) { return isSteady(sizes) && sizes[0] == 1; }

std::vector<int> axesOfOne(const std::vector<Series>& shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (isAlwaysOne(shape[axis])) axes.push_back(axis);
  }
  return axes;
}

std::vector<Series> withoutOnes(std::vector<Series> shape) {
  std::erase_if(shape, isAlwaysOne);
  return shape;
}

}  // namespace

Argument Translator::translate(const op::Reshape& /*op*/) {
  if (steady(&op::Reshape::stopsGradient)) return add("StopGradient", {{"variable", operand()}});
  const std::vector<Series> from = shapeOf(operandId());
  const std::vector<Series> to = shapeOf(id_);
  if (from == to) return operand();
  const auto varying = std::ssize(to) - std::ranges::count_if(to, isSteady);
  if (withoutOnes(from) == withoutOnes(to) && (varying > 1 || axesOfOne(from).empty() || axesOfOne(to).empty())) {
    const Argument squeezed =
        axesOfOne(from).empty() ? operand() : add("Squeeze", {{"x", operand()}, {"axis", axesOfOne(from)}});
    return axesOfOne(to).empty() ? squeezed : add("ExpandDims", {{"x", squeezed}, {"axis", axesOfOne(to)}});
  }
  return reshape(operand(), from, to);
}

Argument Translator::reshape(const Argument& x, const std::vector<Series>& from, const std::vector<Series>& to) {
  const auto varying = std::ssize(to) - std::ranges::count_if(to, isSteady);
  Argument::List target;
  bool hasFreeSize = false;
  for (const Series& series : to) {
    std::optional<Argument> size = isSteady(series) || varying > 1 ? formulas_.find(series) : std::nullopt;
    // The operand's own batch, which Keras' Reshape layer can keep.
    if (size && target.empty() && !isSteady(series) && series == from.at(0)) size = formulas_.sizeOfAxis(x, 0);
    if (!size && std::exchange(hasFreeSize, true)) refuseVarying();
    target.push_back(size.value_or(-1));
  }
  return add("Reshape", {{"x", x}, {"newshape", target}});
}

Argument Translator::translate(const op::Transpose& /*op*/) {
  return add("Transpose", {{"x", operand()}, {"axes", steady(&op::Transpose::axes)}});
}

Argument Translator::translate(const op::Broadcast& /*op*/) {
  return add("BroadcastTo", {{"x", operand()}, {"shape", sizes(shapeOf(id_))}});
}

/// A range whose bounds vary becomes indices.
Argument Translator::translate(const op::Slice& op) {
  Argument x = operand();
  Argument::List key;
  bool cutsAny = false;
  for (int axis = 0; axis < op.shape.rank(); ++axis) {
    const auto rangeIn = [&](const Graph& graph) {
      const Range& written = opIn<op::Slice>(graph).asWritten.at(axis);
      return std::tuple(written.start, written.stop, written.step);
    };
    const auto [start, stop, step] = rangeIn(graphs_[0]);
    if (isSteadyBy(rangeIn)) {
      key.push_back(
          Argument::slice(start ? *start : Argument(), stop ? *stop : Argument(), step == 1 ? Argument() : step));
      cutsAny = cutsAny || start || stop || step != 1;
      continue;
    }
    key.push_back(Argument::slice());
    const Argument first = number(seriesOf([&](const Graph& graph) { return opIn<op::Slice>(graph).starts[axis]; }));
    const Argument stride = number(seriesOf([&](const Graph& graph) { return std::get<2>(rangeIn(graph)); }));
    x = take(x, binary("Add", binary("Multiply", range(number(shapeOf(id_)[axis])), stride), first), axis);
  }
  return cutsAny ? add("GetItem", {{"x", x}, {"key", key}}) : x;
}

Argument Translator::translate(const op::Gather& /*op*/) {
  return take(operand(0), operand(1), steady(&op::Gather::axis));
}

/// Keras scatters along the first axis, which is where the `rows` have the op's `axis`.
Argument Translator::scatter(const Argument& rows, int axis, std::size_t updates, const Argument& reduction) {
  const Argument& given = operand(1);
  const Argument fromEnd = binary("Add", given, number(shapeOf(id_)[axis]));
  const Argument indices = add("Where", {{"condition", binary("Less", given, 0)}, {"x1", fromEnd}, {"x2", given}});
  const Argument values = moveAxis(operand(updates), axis, 0);
  return moveAxis(add("ScatterUpdate", {{"inputs", rows},
                                        {"indices", add("ExpandDims", {{"x", indices}, {"axis", -1}})},
                                        {"updates", values},
                                        {"reduction", reduction}}),
                  0, axis);
}

Argument Translator::translate(const op::Put& /*op*/) {
  const int axis = steady(&op::Put::axis);
  return scatter(moveAxis(operand(), axis, 0), axis, 2, {});
}

Argument Translator::translate(const op::ScatterAdd& /*op*/) {
  const int axis = steady(&op::ScatterAdd::axis);
  return scatter(moveAxis(add("BroadcastTo", {{"x", 0.0}, {"shape", sizes(shapeOf(id_))}}), axis, 0), axis, 0, "add");
}

Argument Translator::translate(const op::Concat& /*op*/) {
  Argument::List parts;
  for (const NodeId part : node().operands) parts.push_back(values_[part]);
  return add("Concatenate", {{"xs", parts}, {"axis", steady(&op::Concat::axis)}});
}

/// Margins that vary become blocks of the filler.
Argument Translator::translate(const op::Pad& op) {
  const Argument filler = castTo(steady(&op::Pad::value), node().type.dtype);
  if (isSteadyBy([this](const Graph& graph) { return opIn<op::Pad>(graph).margins; })) {
    Argument::List widths;
    for (const Margin margin : op.margins) widths.emplace_back(std::vector{margin.before, margin.after});
    return add("Pad", {{"x", operand()}, {"constant_values", filler}, {"pad_width", widths}});
  }
  Argument x = operand();
  std::vector<Series> shape = shapeOf(operandId());
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const auto block = [&](int Margin::* side) {
      shape[axis] = seriesOf([&](const Graph& graph) { return opIn<op::Pad>(graph).margins[axis].*side; });
      const bool isEmpty = isSteady(shape[axis]) && shape[axis][0] == 0;
      return isEmpty ? Argument() : add("BroadcastTo", {{"x", filler}, {"shape", sizes(shape)}});
    };
    Argument::List parts{block(&Margin::before), x, block(&Margin::after)};
    std::erase_if(parts, [](const Argument& part) { return part.isNone(); });
    if (parts.size() > 1) x = add("Concatenate", {{"xs", parts}, {"axis", axis}});
    shape[axis] = shapeOf(id_)[axis];
  }
  return x;
}

}  // namespace lamina::detail
