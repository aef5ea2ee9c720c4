#include "keras/write/run_time_sizes.hpp"

#include <lamina/core/ops.hpp>

#include <algorithm>

namespace lamina::detail {
namespace {

using MaybeArgument = std::optional<Argument>;

/// The x of the node that gave a value, if that is of this kind.
MaybeArgument operandOf(NodeWriter& writer, const MaybeArgument& value, std::string_view kind) {
  const std::optional<OperationNode> source = value ? writer.sourceOf(*value) : std::nullopt;
  return source && source->kind().className == kind ? MaybeArgument((*source)["x"]) : std::nullopt;
}

Argument sliced(NodeWriter& writer, const Argument& ones, std::int64_t start, std::int64_t step) {
  return writer.op("GetItem", {{"x", ones}, {"key", Argument::List(1, Argument::slice(start, {}, step))}});
}

Argument flatProduct(NodeWriter& writer, const Argument& left, const Argument& right) {
  const Argument grid = writer.binary("Multiply", writer.op("ExpandDims", {{"x", left}, {"axis", -1}}), right);
  return writer.op("Reshape", {{"x", grid}, {"newshape", std::vector{-1}}});
}

MaybeArgument withConstant(NodeWriter& writer, std::string_view kind, const Argument& ones, std::int64_t number) {
  const bool adds = kind == "Add";
  if (adds || kind == "Subtract") {
    if (adds != (number > 0)) return sliced(writer, ones, std::abs(number), 1);
    return writer.op("Pad", {{"x", ones},
                             {"constant_values", 1},
                             {"pad_width", std::vector{std::vector<std::int64_t>{0, std::abs(number)}}}});
  }
  if (number < 1) return std::nullopt;
  if (kind == "Multiply") return writer.op("Tile", {{"x", ones}, {"repeats", std::vector{number}}});
  return kind == "FloorDivide" ? MaybeArgument(sliced(writer, ones, number - 1, number)) : std::nullopt;
}

/// A vector of as many int32 ones as a scalar says, if that follows from sizes by a short formula.
MaybeArgument onesOfLength(NodeWriter& writer, const Argument& size, int depth = 8) {
  const std::optional<OperationNode> source = depth > 0 ? writer.sourceOf(size) : std::nullopt;
  if (!source || writer.placeholderOf(size).type() != TensorType{{}, DType::Int32}) return std::nullopt;
  const std::string_view kind = source->kind().className;
  if (kind == "Sum") {
    const Argument& ones = (*source)["x"];
    return operandOf(writer, ones, "OnesLike") && writer.placeholderOf(ones).rank() == 1 ? MaybeArgument(ones)
                                                                                         : std::nullopt;
  }
  if (source->kind().parameters[0].name != "x1") return std::nullopt;
  Argument left = (*source)["x1"];
  Argument right = (*source)["x2"];
  if (left.isConstant() && (kind == "Add" || kind == "Multiply")) std::swap(left, right);
  const MaybeArgument ones = onesOfLength(writer, left, depth - 1);
  if (!ones) return std::nullopt;
  if (const auto* number = right.as<std::int64_t>()) return withConstant(writer, kind, *ones, *number);
  const MaybeArgument others = onesOfLength(writer, right, depth - 1);
  if (others && kind == "Multiply") return flatProduct(writer, *ones, *others);
  if (others && kind == "Add") return writer.op("Concatenate", {{"xs", Argument::List{*ones, *others}}, {"axis", 0}});
  return std::nullopt;
}

/// For each of a list of sizes, a number or a vector of ones. Empty unless there is one of the latter.
Argument::List numbersOrOnes(NodeWriter& writer, const Argument& sizes) {
  if (sizes.as<Argument::List>() == nullptr || sizes.isConstant()) return {};
  Argument::List found;
  for (const Argument& size : *sizes.as<Argument::List>()) {
    const auto* number = size.as<std::int64_t>();
    const MaybeArgument stand = number != nullptr && *number >= 0 ? MaybeArgument(size) : onesOfLength(writer, size);
    if (!stand) return {};
    found.push_back(*stand);
  }
  return found;
}

}  // namespace

MaybeArgument sizeAsSum(NodeWriter& writer, const OperationNode& getItem) {
  const MaybeArgument x = operandOf(writer, getItem["x"], "Shape");
  const auto* position = getItem["key"].as<std::int64_t>();
  if (!x || position == nullptr) return std::nullopt;
  const TensorType type = writer.placeholderOf(*x).type();
  const int axis = type.shape.resolveAxis(static_cast<int>(*position));
  if (type.shape[axis].isKnown() || type.dtype == DType::String) return std::nullopt;
  Argument::List line(type.shape.rank(), 0);
  line[axis] = Argument::slice();
  const Argument ones =
      writer.op("OnesLike", {{"x", writer.op("GetItem", {{"x", *x}, {"key", line}})}, {"dtype", "int32"}});
  return writer.op("Sum", {{"x", ones}});
}

bool isBatchSizeOf(NodeWriter& writer, const Argument& size, const Argument& x) {
  const MaybeArgument line = operandOf(writer, operandOf(writer, size, "Sum"), "OnesLike");
  const MaybeArgument whole = operandOf(writer, line, "GetItem");
  if (!whole || whole->isConstant() || writer.symbolOf(*whole) != writer.symbolOf(x)) return false;
  const std::optional<OperationNode> getItem = writer.sourceOf(*line);
  const auto* key = getItem ? (*getItem)["key"].as<Argument::List>() : nullptr;
  return key != nullptr && !key->empty() && key->front().toConfig() == Argument::slice().toConfig();
}

MaybeArgument broadcastByProducts(NodeWriter& writer, const OperationNode& broadcastTo) {
  const Argument::List sizes = numbersOrOnes(writer, broadcastTo["shape"]);
  Argument x = broadcastTo["x"];
  const TensorType type = writer.placeholderOf(x).type();
  if (sizes.empty() || type.dtype == DType::String) return std::nullopt;
  std::vector<std::int64_t> repeats;
  for (int axis = -static_cast<int>(sizes.size()); const Argument& size : sizes) {
    const bool grows = -axis > type.shape.rank() || type.shape[axis] == 1;
    repeats.push_back(grows && size.isNumber() ? *size.as<std::int64_t>() : 1);
    if (grows && !size.isNumber()) {
      std::vector<int> column(-axis, 1);
      column[0] = -1;
      const Argument ones = writer.op(
          "Cast", {{"x", writer.op("Reshape", {{"x", size}, {"newshape", column}})}, {"dtype", toString(type.dtype)}});
      x = writer.binary(type.dtype == DType::Bool ? "LogicalAnd" : "Multiply", x, ones);
    }
    ++axis;
  }
  return writer.op("Tile", {{"x", x}, {"repeats", repeats}});
}

MaybeArgument reshapeByIndices(NodeWriter& writer, const OperationNode& reshape) {
  const Argument::List sizes = numbersOrOnes(writer, reshape["newshape"]);
  if (sizes.empty()) return std::nullopt;
  const auto firstOfRow = std::ranges::find_if_not(sizes.rbegin(), sizes.rend(), &Argument::isNumber).base();
  Argument indices = 0;
  for (const Argument& size : std::span(sizes.begin(), firstOfRow)) {
    const Argument count = size.isNumber() ? size : writer.op("Sum", {{"x", size}});
    const Argument positions = size.isNumber()
                                   ? ops::arange(*size.as<std::int64_t>())
                                   : writer.binary("Subtract", writer.op("Cumsum", {{"x", size}, {"axis", 0}}), 1);
    indices = writer.binary(
        "Add", writer.binary("Multiply", writer.op("ExpandDims", {{"x", indices}, {"axis", -1}}), count), positions);
  }
  Argument::List rows(1, -1);
  rows.insert(rows.end(), firstOfRow, sizes.end());
  return writer.op(
      "Take",
      {{"x", writer.op("Reshape", {{"x", reshape["x"]}, {"newshape", rows}})}, {"indices", indices}, {"axis", 0}});
}

}  // namespace lamina::detail
