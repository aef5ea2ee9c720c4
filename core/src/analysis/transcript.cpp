#include "core/transcript.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "ir/lists.hpp"
#include "ops/composites.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

constexpr std::int64_t mostUnrolledSteps = 1000;

class DrawsOfKey final : public DrawSource {
 public:
  explicit DrawsOfKey(Tensor key) : key_(std::move(key)) {}
  Draws next() override { return {.key = key_, .stream = streams_++}; }

 private:
  Tensor key_;
  int streams_ = 0;
};

Tensors replayInCommonOps(const Graph& graph, const Tensors& inputs);

Tensors unrolled(const op::Scan& scan, const Tensors& operands) {
  const std::int64_t steps = scan.steps.value();
  if (steps < 1 || steps > mostUnrolledSteps) {
    fail<ValueError>("it has a loop of {} steps, and only 1 to {} can be written out", steps, mostUnrolledSteps);
  }
  Tensors arguments = operands;
  std::vector<Tensors> collected(scan.body->outputs().size() - scan.carries, Tensors(steps));
  for (std::int64_t count = 0; count < steps; ++count) {
    const std::int64_t step = scan.isReversed ? steps - 1 - count : count;
    for (std::size_t index = scan.carries; index < scan.carries + scan.sequences; ++index) {
      arguments[index] = ops::squeeze(ops::slice(operands[index], {{step, step + 1}}), 0);
    }
    const auto [carries, items] = splitAt(replayInCommonOps(*scan.body, arguments), scan.carries);
    std::ranges::copy(carries, arguments.begin());
    for (std::size_t index = 0; index < items.size(); ++index) collected[index][step] = items[index];
  }
  arguments.resize(scan.carries);
  for (const Tensors& items : collected) arguments.push_back(ops::stack(items));
  return arguments;
}

Tensor padByTaking(const op::Pad& pad, Tensor x) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = pad.margins[axis];
    if (before == 0 && after == 0) continue;
    const std::int64_t last = x.shape()[axis].value() - 1;
    const Tensor places = ops::arange(last + 1 + before + after) - before;
    const Tensor sources = pad.mode == PadMode::Circular      ? ops::mod(places, last + 1)
                           : pad.mode == PadMode::Replication ? ops::minimum(ops::maximum(places, 0), last)
                                                              : last - ops::abs(ops::mod(places, 2 * last) - last);
    x = ops::take(x, sources, axis);
  }
  return x;
}

/// A plain convolution, with the kernel turned round, of the input with zeros between its positions.
Tensor transposedBySpreading(const op::ConvTranspose& op, const Tensors& operands, const Shape& result) {
  Tensor x = operands[0];
  Tensor kernel = ops::moveAxis(operands[1], -1, -2);
  std::vector<int> dilations;
  for (int axis = 1; const op::WindowAxis& along : op.window) {
    const std::int64_t size = x.shape()[axis].value();
    const Tensor places = ops::arange(result[axis] + along.extent() - 1) + (along.padding.before + 1 - along.extent());
    const Tensor sources = ops::floorDivide(places, along.stride);
    const Tensor inside = ops::minimum(ops::maximum(sources, 0), size - 1);
    const Tensor isReal = ops::equal(inside * along.stride, places);
    x = ops::moveAxis(ops::where(isReal, ops::moveAxis(ops::take(x, inside, axis), axis, -1), 0.0F), -1, axis);
    kernel = ops::flip(kernel, axis++ - 1);
    dilations.push_back(along.dilation);
  }
  return ops::conv(x, kernel, {.dilationRate = dilations});
}

Tensor kernelGradientOfPatches(const op::KernelGradient& op, const Tensors& operands, const Shape& kernel) {
  std::vector<int> sizes;
  std::vector<int> strides;
  std::vector<int> dilations;
  std::vector<Margin> margins;
  for (const op::WindowAxis& along : op.window) {
    sizes.push_back(along.size);
    strides.push_back(along.stride);
    dilations.push_back(along.dilation);
    margins.push_back(along.padding);
  }
  const Dim groups = operands[0].shape().back() / op.groupChannels;
  const Tensor patches = ops::extractPatches(ops::spatialPadding(operands[0], margins), sizes, {strides, dilations});
  const Tensors grouped{ops::reshape(patches, {-1, kernel.slice(0, -2).product(), groups, op.groupChannels}),
                        ops::reshape(operands[1], {-1, groups, kernel.back() / groups})};
  return ops::reshape(ops::einsum("ptgc,pgf->tcgf", grouped), kernel);
}

Tensor convolveByGroups(const op::Conv& op, const Tensors& operands, const Shape& result) {
  const auto groups = static_cast<int>((operands[0].shape().back() / operands[1].shape()[-2]).value());
  const Tensors kernels = ops::split(operands[1], groups, -1);
  Tensors parts;
  for (const Tensor& x : ops::split(operands[0], groups, -1)) {
    parts.push_back(apply(op, {x, kernels[parts.size()]}, {result.with(-1, result.back() / groups)}));
  }
  return ops::concatenate(parts, -1);
}

/// For an op whose operand 1 is indices, for each of which the operand number `updates` has a slice.
Tensor withFlatIndices(const Node& node, int axis, Tensors operands, std::size_t updates) {
  const Shape& shape = operands[updates].shape();
  const Dim count = operands[1].shape().product();
  operands[updates] =
      ops::reshape(operands[updates], shape.slice(0, axis) + Shape{count} + shape.slice(axis + operands[1].rank()));
  operands[1] = ops::reshape(operands[1], {count});
  return apply(node.op, operands, node.type);
}

bool staysWhole(const Op& op, const Tensors& operands) {
  if (const auto* attention = std::get_if<op::Attention>(&op)) {
    // Keras' takes no others.
    const Shape& queries = operands[0].shape();
    const Shape& values = operands[2].shape();
    return attention->masks <= 1 && queries.back() == values.back() && (values[2] != 1 || queries[2] == 1);
  }
  return std::holds_alternative<op::Softmax>(op) || !isComposite(op);
}

Tensors applyInCommonOps(const Node& node, const Tensors& operands) {
  if (const auto* scan = node.as<op::Scan>()) return unrolled(*scan, operands);
  if (const auto* pad = node.as<op::Pad>(); pad != nullptr && pad->mode != PadMode::Constant) {
    return {padByTaking(*pad, operands[0])};
  }
  if (const auto* transposed = node.as<op::ConvTranspose>()) {
    return {transposedBySpreading(*transposed, operands, node.type.shape)};
  }
  if (const auto* conv = node.as<op::Conv>();
      conv != nullptr && operands[0].shape().back() != operands[1].shape()[-2]) {
    const bool isDepthwise = operands[1].shape()[-2] == 1 && conv->window.size() <= 2;
    if (!isDepthwise) return {convolveByGroups(*conv, operands, node.type.shape)};
  }
  if (const auto* put = node.as<op::Put>()) return {withFlatIndices(node, put->axis, operands, 2)};
  if (const auto* scatter = node.as<op::ScatterAdd>()) return {withFlatIndices(node, scatter->axis, operands, 0)};
  if (const auto* gradient = node.as<op::KernelGradient>()) {
    return {kernelGradientOfPatches(*gradient, operands, node.type.shape)};
  }
  // A definition's own composites are among those that stay whole.
  return staysWhole(node.op, operands) ? applyAll(node.op, operands, node.types()) : expand(node.op, operands);
}

Tensors replayInCommonOps(const Graph& graph, const Tensors& inputs) {
  const std::vector<int> uses = countUses(graph);
  std::vector<Tensors> results(graph.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) results[graph.inputs()[index]] = {inputs[index]};
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (uses[id] == 0 || !results[id].empty()) continue;
    if (const Tensor* constant = graph.constant(id)) {
      results[id] = {*constant};
    } else if (const auto* result = node.as<op::Result>()) {
      results[id] = {results[node.operands[0]][result->index]};
    } else {
      Tensors operands;
      for (const NodeId operand : node.operands) operands.push_back(results[operand][0]);
      results[id] = applyInCommonOps(node, operands);
    }
  }
  Tensors outputs;
  for (const NodeId id : graph.outputs()) outputs.push_back(results[id][0]);
  return outputs;
}

}  // namespace

Graph transcribe(const TensorTypes& inputs, const TensorFunction& function) {
  const auto trace = [&](bool defers) {
    return *traceGraph(joined({{{2}, DType::Int64}}, inputs), [&](const Tensors& parameters) {
      std::optional<Deferral> deferral;
      if (defers) deferral.emplace(parameters[0]);
      DrawsOfKey draws(parameters[0]);
      return function(splitAt(parameters, 1).second);
    });
  };
  try {
    return trace(true);
  } catch (const LimitError&) {
    throw;
  } catch (const ValueError&) {
    return trace(false);  // it may read what it computes from constants
  }
}

Graph inCommonOps(const Graph& transcript) {
  return *traceGraph(transcript.typesOf(transcript.inputs()), [&](const Tensors& parameters) {
    const Deferral deferral(parameters[0]);
    return replayInCommonOps(transcript, parameters);
  });
}

}  // namespace lamina::detail
