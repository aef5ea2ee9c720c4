// Convolutions, pools and resizing.
#include <lamina/core/ops.hpp>

#include "functions/translator.hpp"

namespace lamina::detail {
namespace {

std::vector<int> alongEach(const op::Window& window, int op::WindowAxis::* member) {
  std::vector<int> values;
  for (const op::WindowAxis& along : window) values.push_back(along.*member);
  return values;
}

/// Some of Keras' ops cannot take a list from a file, on some back ends.
Argument oneIfEqual(const std::vector<int>& values) {
  return std::ranges::count(values, values[0]) == std::ssize(values) ? Argument(values[0]) : values;
}

/// What must not vary, whatever the margins do.
auto withoutMargins(const op::Window& window) {
  return std::tuple(alongEach(window, &op::WindowAxis::size), alongEach(window, &op::WindowAxis::stride),
                    alongEach(window, &op::WindowAxis::dilation));
}

Margin sameMargin(const op::WindowAxis& along, std::int64_t size) {
  const auto total = static_cast<int>(std::max<std::int64_t>(along.extent() - 1 - (size - 1) % along.stride, 0));
  return {total / 2, total - total / 2};
}

}  // namespace

template <class Kind>
std::optional<std::string_view> Translator::namedPadding() const {
  if (!isSteadyBy([this](const Graph& graph) { return withoutMargins(opIn<Kind>(graph).window); })) refuseVarying();
  bool isValid = true;
  bool isSame = true;
  for (const Graph& graph : graphs_) {
    for (int axis = 1; const op::WindowAxis& along : opIn<Kind>(graph).window) {
      isValid = isValid && along.padding == Margin{};
      isSame = isSame && along.padding == sameMargin(along, graph[operandId()].type.shape[axis].value());
      ++axis;
    }
  }
  return isValid || isSame ? std::optional(isValid ? "valid" : "same") : std::nullopt;
}

Argument Translator::padSpatially(const Argument& x, const op::Window& window) {
  std::vector<std::vector<int>> widths(window.size() + 2, {0, 0});
  for (std::size_t axis = 0; axis < window.size(); ++axis) {
    widths[axis + 1] = {window[axis].padding.before, window[axis].padding.after};
  }
  const bool addsAny =
      std::ranges::any_of(window, [](const op::WindowAxis& along) { return along.padding != Margin{}; });
  return addsAny ? add("Pad", {{"x", x}, {"pad_width", widths}}) : x;
}

Argument Translator::translate(const op::Conv& op) {
  const auto [extents, strides, dilations] = withoutMargins(op.window);
  const Shape& kernelShape = graphs_[0][operandId(1)].type.shape;
  const Dim channels = graphs_[0][operandId()].type.shape.back();
  const bool isDepthwise = channels != kernelShape[-2];
  Argument kernel = operand(1);
  if (isDepthwise) {
    std::vector<Series> shape = shapeOf(operandId(1));
    shape.end()[-2] = shapeOf(operandId()).back();
    std::ranges::transform(shape.back(), shape.end()[-2], shape.back().begin(), std::divides());
    kernel = reshape(kernel, shapeOf(operandId(1)), shape);
  }
  const auto convolve = [&](const Argument& x, const Argument& steps, std::string_view padding) {
    return add(isDepthwise ? "DepthwiseConv" : "Conv",
               {{"inputs", x},
                {"kernel", kernel},
                {"strides", steps},
                {"padding", padding},
                {"dilation_rate", oneIfEqual(alongEach(op.window, &op::WindowAxis::dilation))}});
  };
  const std::optional<std::string_view> padding = namedPadding<op::Conv>();
  // TensorFlow has no strides beside a dilation, and no unequal ones in depth.
  const bool stridesApart = std::ranges::max(strides) > 1 &&
                            (std::ranges::max(dilations) > 1 || (isDepthwise && strides[0] != strides.back()));
  if (padding && !stridesApart) return convolve(operand(), oneIfEqual(strides), *padding);
  const Argument padded = padSpatially(operand(), steady(&op::Conv::window));
  if (!stridesApart) return convolve(padded, oneIfEqual(strides), "valid");
  Argument::List everyNth(1, Argument::slice());
  for (const int stride : strides) everyNth.push_back(Argument::slice({}, {}, stride));
  return add("GetItem", {{"x", convolve(padded, 1, "valid")}, {"key", everyNth}});
}

Argument Translator::translate(const op::Pool& op) {
  const std::optional<std::string_view> padding = namedPadding<op::Pool>();
  if (!padding) throw ValueError("Keras' pools have only valid and same padding");
  return add(steady(&op::Pool::kind) == op::Pool::Kind::Max ? "MaxPool" : "AveragePool",
             {{"inputs", operand()},
              {"pool_size", oneIfEqual(alongEach(op.window, &op::WindowAxis::size))},
              {"strides", oneIfEqual(alongEach(op.window, &op::WindowAxis::stride))},
              {"padding", *padding}});
}

/// Whether Keras' Resize can give the node's result.
bool Translator::isWholeResize(NodeId id) const {
  const auto* resize = graphs_[0][id].as<op::Resize>();
  if (resize == nullptr || !resize->halfPixelCenters || resize->interpolation > Interpolation::Area) return false;
  const std::vector<Series> shape = shapeOf(id);
  return shape.size() == 4 && isSteady(shape[1]) && isSteady(shape[2]);
}

/// Whether it resizes an image's width, just before such a node does the same to its height.
bool Translator::isHalfOfResize(NodeId id) const {
  const Graph& graph = graphs_[0];
  const auto* first = graph[id].as<op::Resize>();
  if (first == nullptr || id + 1 == graph.size() || uses_[id] != 1 || !isWholeResize(id + 1)) return false;
  const op::Resize& second = *graph[id + 1].as<op::Resize>();
  return graph[id + 1].operands[0] == id && first->axis != second.axis && first->halfPixelCenters &&
         first->interpolation == second.interpolation && first->antialias == second.antialias;
}

Argument Translator::translate(const op::Resize& op) {
  const auto methodIn = [this](const Graph& graph) {
    const auto& own = opIn<op::Resize>(graph);
    return std::tuple(own.axis, own.interpolation, own.halfPixelCenters, own.antialias);
  };
  if (!isSteadyBy(methodIn)) refuseVarying();
  if (isWholeResize(id_)) {
    const NodeId source = isHalfOfResize(operandId()) ? graphs_[0][operandId()].operands[0] : operandId();
    const Shape& shape = node().type.shape;
    return add("Resize", {{"images", values_[source]},
                          {"size", std::vector{shape[1].value(), shape[2].value()}},
                          {"interpolation", toString(op.interpolation)},
                          {"antialias", op.antialias}});
  }
  const bool hasSteadySizes = isSteady(shapeOf(operandId())[op.axis]) && isSteady(shapeOf(id_)[op.axis]);
  return hasSteadySizes && op.interpolation != Interpolation::Nearest ? resizeByTable(op) : resizeByArithmetic(op);
}

/// A resize is linear, so its table is what it makes of an identity matrix.
Argument Translator::resizeByTable(const op::Resize& op) {
  const Dim size = graphs_[0][operandId()].type.shape[op.axis];
  const Tensor identity = ops::expandDims(ops::oneHot(ops::arange(size), static_cast<int>(size.value())), 0);
  const Tensor table = ops::resize(
      identity, {op.size},
      {.interpolation = op.interpolation, .halfPixelCenters = op.halfPixelCenters, .antialias = op.antialias});
  const Argument resized =
      binary("Matmul", moveAxis(operand(), op.axis, -1), ops::transpose(ops::squeeze(table, 0), {1, 0}));
  return moveAxis(resized, -1, op.axis);
}

Argument Translator::resizeByArithmetic(const op::Resize& op) {
  const bool isNearest = op.interpolation == Interpolation::Nearest;
  if (!isNearest && (op.interpolation != Interpolation::Bilinear || op.antialias)) {
    throw ValueError("only a nearest or a plain bilinear resize can have a size that is None");
  }
  const Argument count = number(shapeOf(id_)[op.axis]);
  const Argument size = castTo(number(shapeOf(operandId())[op.axis]), DType::Float32);
  const Argument scale = binary("TrueDivide", size, castTo(count, DType::Float32));
  const double centre = op.halfPixelCenters ? 0.5 : 0;
  Argument places = binary("Multiply", binary("Add", castTo(range(count), DType::Float32), centre), scale);
  const auto pixelsAt = [&](const Argument& whole) {
    const Argument inside = binary("Minimum", binary("Maximum", whole, 0.0), binary("Subtract", size, 1.0));
    return take(operand(), castTo(inside, DType::Int32), op.axis);
  };
  if (isNearest) return pixelsAt(unary("Floor", places));

  places = binary("Subtract", places, centre);
  const Argument lower = unary("Floor", places);
  std::vector<int> column(node().type.shape.rank() - op.axis, 1);
  column[0] = -1;
  const Argument shares = add("Reshape", {{"x", binary("Subtract", places, lower)}, {"newshape", column}});
  const Argument first = pixelsAt(lower);
  return binary("Add", first,
                binary("Multiply", binary("Subtract", pixelsAt(binary("Add", lower, 1.0)), first), shares));
}

}  // namespace lamina::detail
