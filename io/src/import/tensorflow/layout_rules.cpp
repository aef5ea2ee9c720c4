// Sizes, constants, and the ops that rearrange elements.
#include "core/tensor_access.hpp"
#include "import/tensorflow/machine.hpp"
#include "layers/function.hpp"
#include "layers/tensor_config.hpp"

#include <cmath>
#include <limits>

namespace lamina::detail::tf {
namespace {

/// A list of outputs may be no longer.
constexpr std::int64_t mostParts = 65'535;

Shape shapeOfFirst(const Operands& in) { return (in.hasComplex() ? in.complex(0).real : in[0]).shape(); }

Tensor sizesOf(const Operands& in, const Shape& shape) {
  std::vector<std::int64_t> sizes;
  std::ranges::transform(shape, std::back_inserter(sizes), &Dim::value);
  return integersAs(nearestDType(in.text("out_type", "int32")), {shape.rank()}, sizes);
}

Tensors sizesOfEach(const Operands& in) {
  Tensors all;
  for (const Tensor& x : in.tensors()) all.push_back(sizesOf(in, x.shape()));
  return all;
}

Tensor filled(const Operands& in, const Shape& shape, const Tensor& filler) {
  return ops::broadcastTo(in.machine->anchoredFor(shape, filler), shape);
}

Tensor constant(const Operands& in) {
  if (!in.node->value) throw ValueError("it has no value");
  return in.node->attributes.contains("shape") ? filled(in, in.get<Shape>("shape"), *in.node->value) : *in.node->value;
}

Rule filledLike(float number) {
  return [number](const Operands& in) {
    if (!in[0].shape().isKnown()) return ops::cast(ops::where(ops::equal(in[0], 0), number, number), in[0].dtype());
    return filled(in, in[0].shape(), ops::cast(Tensor::full({}, number), in[0].dtype()));
  };
}

Tensor range(const Operands& in) {
  const double steps = in[0].dtype() == DType::Float32
                           ? (in.real(1) - in.real(0)) / in.real(2)
                           : (static_cast<double>(in.integer(1)) - static_cast<double>(in.integer(0))) / in.real(2);
  if (!(steps >= 0 && steps <= std::numeric_limits<std::int32_t>::max())) throw ShapeError("its range has no end");
  const Tensor ones = filled(in, {static_cast<std::int64_t>(std::ceil(steps))}, Operand(1).tensor());
  return (ops::cumsum(ones) - 1) * in[2] + in[0];
}

Tensor squeeze(const Operands& in) {
  const Shape shape = in[0].shape();
  std::set<int> axes;
  for (const int axis : in.get<std::vector<int>>("squeeze_dims", {})) axes.insert(shape.resolveAxis(axis));
  const bool takesAll = axes.empty();
  Tensor x = in[0];
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (takesAll ? shape[axis].value() == 1 : axes.contains(axis)) x = ops::squeeze(x, axis);
  }
  return x;
}

Tensor reverse(const Operands& in) {
  Tensor x = in[0];
  for (const int axis : in.ints(1)) x = ops::flip(x, axis);
  return x;
}

Value pack(const Operands& in) { return Stacked{ops::stack(in.tensors(), in.get("axis", 0)), in.tensors()}; }

Tensors splitEvenly(const Tensor& x, std::int64_t count, int axis) {
  if (count > mostParts) fail<ValueError>("it may have at most {} outputs", mostParts);
  return ops::split(x, static_cast<int>(std::max<std::int64_t>(count, 0)), axis);
}

Tensors unpack(const Operands& in) {
  Tensors parts = splitEvenly(in[0], in.get<int>("num"), in.get("axis", 0));
  for (Tensor& part : parts) part = ops::squeeze(part, in.get("axis", 0));
  return parts;
}

Tensors splitUnevenly(const Operands& in) {
  const int axis = in.axis(2);
  const std::vector<std::int64_t> sizes = in.integers(1);
  Dim rest = in[0].shape()[axis];
  for (const std::int64_t size : sizes) rest = rest - std::max<std::int64_t>(size, 0);
  if (rest.value() < 0 || (rest != 0 && std::ranges::count(sizes, -1) != 1))
    throw ShapeError("its parts do not add up to the whole");
  Tensors parts;
  for (Dim start = 0; const std::int64_t size : sizes) {
    const Dim first = std::exchange(start, start + (size < 0 ? rest : size));
    parts.push_back(ops::sliceAxis(in[0], axis, {first.value(), start.value()}));
  }
  return parts;
}

/// From a matrix with a row for each axis.
std::pair<std::vector<int>, std::vector<int>> headsAndTails(const std::vector<int>& amounts) {
  std::pair<std::vector<int>, std::vector<int>> sides;
  for (std::size_t index = 0; index + 1 < amounts.size(); index += 2) {
    sides.first.push_back(amounts[index]);
    sides.second.push_back(amounts[index + 1]);
  }
  return sides;
}

Tensor pad(const Operands& in) {
  const auto [head, tail] = headsAndTails(in.ints(1));
  return ops::pad(in[0], head, tail, {.value = in.values.size() > 2 ? in.real(2) : 0});
}

Tensor mirrorPad(const Operands& in) {
  const auto [head, tail] = headsAndTails(in.ints(1));
  if (in.text("mode") == "REFLECT") return ops::pad(in[0], head, tail, {.mode = PadMode::Reflection});
  Tensor x = in[0];
  for (int axis = 0; axis < std::ssize(head); ++axis) {
    Tensors parts{x};
    if (head[axis] > 0) parts.insert(parts.begin(), ops::flip(ops::sliceAxis(x, axis, {.stop = head[axis]}), axis));
    if (tail[axis] > 0) parts.push_back(ops::flip(ops::sliceAxis(x, axis, {.start = -tail[axis]}), axis));
    x = ops::concatenate(parts, axis);
  }
  return x;
}

// These two wrap a dilated convolution. They go an axis at a time, to stay within the highest rank.

Tensor spaceToBatch(const Operands& in) {
  const std::vector<int> blocks = in.ints(1);
  auto [head, tail] = headsAndTails(in.ints(2));
  head.resize(std::max(in[0].rank() - 1, 0));
  tail.resize(head.size());
  Tensor x = ops::pad(in[0], head, tail);
  for (int axis = static_cast<int>(blocks.size()); axis > 0; --axis) {
    const Shape shape = x.shape();
    const int block = std::max(blocks[axis - 1], 1);
    x = ops::reshape(x, shape.slice(0, axis) + Shape{shape[axis] / block, block} + shape.slice(axis + 1));
    x = ops::reshape(ops::moveAxis(x, axis + 1, 0), shape.with(0, shape[0] * block).with(axis, shape[axis] / block));
  }
  return x;
}

Tensor batchToSpace(const Operands& in) {
  const auto [head, tail] = headsAndTails(in.ints(2));
  Tensor x = in[0];
  for (int axis = 0; const int given : in.ints(1)) {
    const Shape shape = x.shape();
    const int block = std::max(given, 1);
    if (axis >= std::ssize(head)) throw ValueError("it has too few crops");
    const Range kept{head[axis], tail[axis] > 0 ? std::optional(-tail[axis]) : std::nullopt};
    ++axis;
    x = ops::moveAxis(ops::reshape(x, Shape{block, shape[0] / block} + shape.slice(1)), 0, axis + 1);
    x = ops::sliceAxis(ops::reshape(x, shape.with(0, shape[0] / block).with(axis, shape[axis] * block)), axis, kept);
  }
  return x;
}

Rule movingBlocks(std::string_view kind) {
  return [kind](const Operands& in) {
    return OperationNode(
               kind,
               {{"x", in[0]}, {"block_size", in.get<int>("block_size")}, {"data_format", toString(in.dataFormat())}})
        .run({});
  };
}

Tensor broadcastSizes(const Operands& in) {
  const auto of = [&](std::size_t index) { return TensorAccess::abstract({in.shape(index)}); };
  return ops::cast(sizesOf(in, (of(0) + of(1)).shape()), in[0].dtype());
}

}  // namespace

Rule onBothParts(Tensor (*move)(const Operands&)) {
  return [move](const Operands& in) -> Value {
    if (!std::holds_alternative<ComplexTensor>(in.value(0))) return move(in);
    const auto moved = [&](const Tensor& part) {
      Operands own = in;
      own.values[0] = part;
      return move(own);
    };
    return ComplexTensor{moved(in.complex(0).real), moved(in.complex(0).imaginary)};
  };
}

Rules layoutRules() {
  return {
      {"Const", constant},
      {"Shape", [](const Operands& in) { return sizesOf(in, shapeOfFirst(in)); }},
      {"ShapeN", sizesOfEach},
      {"Size", [](const Operands& in) { return ops::squeeze(sizesOf(in, {shapeOfFirst(in).product()}), 0); }},
      {"Rank", [](const Operands& in) { return integersAs(DType::Int32, {}, {shapeOfFirst(in).rank()}); }},
      {"BroadcastArgs", broadcastSizes},
      {"Fill", [](const Operands& in) { return filled(in, in.shape(0), in[1]); }},
      {"ZerosLike", filledLike(0)},
      {"OnesLike", filledLike(1)},
      {"Range", range},
      {"StopGradient",
       [](const Operands& in) { return in[0].dtype() == DType::Float32 ? ops::stopGradient(in[0]) : in[0]; }},
      {"Reshape", onBothParts([](const Operands& in) { return ops::reshape(in[0], in.shape(1, -1)); })},
      {"ExpandDims", onBothParts([](const Operands& in) { return ops::expandDims(in[0], in.axis(1)); })},
      {"Squeeze", onBothParts(squeeze)},
      {"Transpose", onBothParts([](const Operands& in) { return ops::transpose(in[0], in.ints(1)); })},
      {"ReverseV2", onBothParts(reverse)},
      {"BroadcastTo", [](const Operands& in) { return filled(in, in.shape(1), in[0]); }},
      {"Tile", [](const Operands& in) { return ops::tile(in.machine->anchoredFor(in.shape(1), in[0]), in.shape(1)); }},
      {"ConcatV2", [](const Operands& in) { return ops::concatenate(in.tensors(1), in.axis(in.values.size() - 1)); }},
      {"Pack", pack},
      {"Unpack", unpack},
      {"Split", [](const Operands& in) { return splitEvenly(in[1], in.get<int>("num_split"), in.axis(0)); }},
      {"SplitV", splitUnevenly},
      {"Pad", onBothParts(pad)},
      {"PadV2", pad},
      {"MirrorPad", mirrorPad},
      {"SpaceToBatchND", spaceToBatch},
      {"BatchToSpaceND", batchToSpace},
      {"DepthToSpace", movingBlocks("DepthToSpace")},
      {"SpaceToDepth", movingBlocks("SpaceToDepth")},
  };
}

}  // namespace lamina::detail::tf
