#include "keras/read/graph_def.hpp"

#include "containers/tensorflow/graph_json.hpp"
#include "core/fail.hpp"
#include "io/json.hpp"
#include "keras/dialects/canonical.hpp"

#include <algorithm>
#include <map>

namespace lamina::detail {
namespace {

using List = ConfigValue::List;

struct NodeKind {
  std::string_view function;
  std::vector<std::string_view> inputs{};                                   ///< The names of those after the first
  std::vector<std::pair<std::string_view, std::string_view>> attributes{};  ///< With the function's name for each
  Config fixed{};
};

std::map<std::string_view, NodeKind> nodeKinds() {
  std::map<std::string_view, NodeKind> table{
      {"AddN", {"add_n"}},
      {"Pack", {"stack", {}, {{"axis", "axis"}}}},
      {"ConcatV2", {"concat", {"axis"}}},
      {"Unpack", {"unstack", {}, {{"num", "num"}, {"axis", "axis"}}}},
      {"Split", {"split", {"axis"}, {{"num_split", "num_or_size_splits"}}}},
      {"SplitV", {"split", {"num_or_size_splits", "axis"}}},
      {"Reshape", {"reshape", {"shape"}}},
      {"Transpose", {"transpose", {"perm"}}},
      {"ExpandDims", {"expand_dims", {"axis"}}},
      {"Squeeze", {"squeeze", {}, {{"squeeze_dims", "axis"}}}},
      {"Tile", {"tile", {"multiples"}}},
      {"ReverseV2", {"reverse", {"axis"}}},
      {"BroadcastTo", {"broadcast_to", {"shape"}}},
      {"Slice", {"slice", {"begin", "size"}}},
      {"StridedSlice", {"getitem", {"slice_spec"}}},
      {"Pad", {"pad", {"paddings"}}},
      {"PadV2", {"pad", {"paddings", "constant_values"}}},
      {"MirrorPad", {"pad", {"paddings"}, {{"mode", "mode"}}}},
      {"GatherV2", {"gather", {"indices", "axis"}, {{"batch_dims", "batch_dims"}}}},
      {"SelectV2", {"where", {"x", "y"}}},
      {"Cast", {"cast", {}, {{"DstT", "dtype"}}}},
      {"MatMul", {"matmul", {"b"}, {{"transpose_a", "transpose_a"}, {"transpose_b", "transpose_b"}}}},
      {"BatchMatMulV2", {"matmul", {"b"}, {{"adj_x", "transpose_a"}, {"adj_y", "transpose_b"}}}},
      {"BiasAdd", {"bias_add", {"bias"}, {{"data_format", "data_format"}}}},
      {"LeakyRelu", {"leaky_relu", {}, {{"alpha", "alpha"}}}},
      {"Cumsum", {"cumsum", {"axis"}, {{"exclusive", "exclusive"}, {"reverse", "reverse"}}}},
      {"ArgMax", {"argmax", {"axis"}}},
      {"ArgMin", {"argmin", {"axis"}}},
      {"DepthToSpace", {"depth_to_space", {}, {{"block_size", "block_size"}, {"data_format", "data_format"}}}},
      {"SpaceToDepth", {"space_to_depth", {}, {{"block_size", "block_size"}, {"data_format", "data_format"}}}},
      {"ResizeBilinear", {"image.resize", {"size"}}},
      {"ResizeNearestNeighbor", {"image.resize", {"size"}, {}, {{"method", "nearest"}}}},
  };
  using Names = std::vector<std::pair<std::string_view, std::string_view>>;
  const Names unary{{"Neg", "negative"},
                    {"Abs", "abs"},
                    {"Square", "square"},
                    {"Sqrt", "sqrt"},
                    {"Rsqrt", "rsqrt"},
                    {"Reciprocal", "reciprocal"},
                    {"Exp", "exp"},
                    {"Log", "log"},
                    {"Log1p", "log1p"},
                    {"Tanh", "tanh"},
                    {"Sin", "sin"},
                    {"Cos", "cos"},
                    {"Erf", "erf"},
                    {"Floor", "floor"},
                    {"Ceil", "ceil"},
                    {"Round", "round"},
                    {"Sign", "sign"},
                    {"Relu", "relu"},
                    {"Relu6", "relu6"},
                    {"Sigmoid", "sigmoid"},
                    {"Softplus", "softplus"},
                    {"Softsign", "softsign"},
                    {"Elu", "elu"},
                    {"Selu", "selu"},
                    {"Softmax", "softmax"},
                    {"LogSoftmax", "log_softmax"},
                    {"LogicalNot", "logical_not"},
                    {"ZerosLike", "zeros_like"},
                    {"Identity", "identity"},
                    {"StopGradient", "stop_gradient"},
                    {"Shape", "shape"}};
  const Names binary{{"Add", "add"},
                     {"AddV2", "add"},
                     {"Sub", "subtract"},
                     {"Mul", "multiply"},
                     {"RealDiv", "truediv"},
                     {"FloorDiv", "floordiv"},
                     {"FloorMod", "floormod"},
                     {"Pow", "pow"},
                     {"Maximum", "maximum"},
                     {"Minimum", "minimum"},
                     {"Equal", "equal"},
                     {"NotEqual", "not_equal"},
                     {"Less", "less"},
                     {"LessEqual", "less_equal"},
                     {"Greater", "greater"},
                     {"GreaterEqual", "greater_equal"},
                     {"LogicalAnd", "logical_and"},
                     {"LogicalOr", "logical_or"},
                     {"SquaredDifference", "squared_difference"}};
  const Names reducing{{"Sum", "reduce_sum"},   {"Mean", "reduce_mean"}, {"Max", "reduce_max"}, {"Min", "reduce_min"},
                       {"Prod", "reduce_prod"}, {"Any", "reduce_any"},   {"All", "reduce_all"}};
  for (const auto& [op, function] : unary) table[op] = {function};
  for (const auto& [op, function] : binary) table[op] = {function, {"y"}};
  for (const auto& [op, function] : reducing) table[op] = {function, {"axis"}, {{"keep_dims", "keepdims"}}};
  return table;
}

/// Null if there is no such attribute.
ConfigValue attribute(const Config& node, std::string_view name) {
  return tf::readAttributeJson(node.get<Config>("attr", {}).get<Config>(name, {}));
}

/// Python's index, from the bounds of a StridedSlice and a bit for each of them in each of its masks.
List sliceSpec(const Config& node, const List& inputs) {
  const auto has = [&](std::string_view mask, std::size_t part) {
    const ConfigValue bits = attribute(node, mask);
    return !bits.isNull() && (bits.as<std::uint64_t>() >> part & 1U) != 0;
  };
  if (inputs.size() != 4 || !std::all_of(inputs.begin() + 1, inputs.end(), [&](const ConfigValue& bounds) {
        return bounds.isList() && bounds.list().size() == inputs[1].list().size() && bounds.list().size() < 64;
      })) {
    throw FormatError("lamina supports a StridedSlice only with constant bounds");
  }
  List parts;
  for (std::size_t part = 0; part < inputs[1].list().size(); ++part) {
    const auto bound = [&](std::size_t input, std::string_view mask) {
      return has(mask, part) ? ConfigValue() : inputs[input].list()[part];
    };
    if (has("ellipsis_mask", part)) {
      parts.emplace_back(Config{{"class_name", "__ellipsis__"}});
    } else if (has("new_axis_mask", part)) {
      parts.emplace_back();
    } else if (has("shrink_axis_mask", part)) {
      parts.push_back(inputs[1].list()[part]);
    } else {
      parts.emplace_back(
          Config{{"start", bound(1, "begin_mask")}, {"stop", bound(2, "end_mask")}, {"step", inputs[3].list()[part]}});
    }
  }
  return parts;
}

/// The tensors, with the constants in their places among them.
List inputsOf(const Config& config, const SavedCall& call) {
  List inputs = call.args.at(0).isList() ? call.args[0].list() : List(1, call.args[0]);
  std::map<std::int64_t, ConfigValue> constants;
  for (const auto& [position, value] : config.get<Config>("constants", {}))
    constants.emplace(parseJson(position).as<std::int64_t>(), untagged(value));
  for (const auto& [position, value] : constants) {
    if (position < 0 || position > std::ssize(inputs)) fail<FormatError>("it has no input {} for a constant", position);
    inputs.insert(inputs.begin() + position, value);
  }
  return inputs;
}

}  // namespace

std::optional<FunctionCall> readGraphNode(const Config& config, const SavedCall& call) {
  static const std::map<std::string_view, NodeKind> kinds = nodeKinds();
  const auto node = config.get<Config>("node_def");
  const auto op = node.get<std::string>("op");
  const auto found = kinds.find(op);
  if (found == kinds.end() || (op.starts_with("Resize") && attribute(node, "half_pixel_centers") != true))
    return std::nullopt;
  const NodeKind& kind = found->second;

  List inputs = inputsOf(config, call);
  if (op == "Split") std::ranges::reverse(inputs);
  if (op == "StridedSlice") inputs = {inputs.at(0), sliceSpec(node, inputs)};
  const std::ptrdiff_t leading = std::ssize(inputs) - std::ssize(kind.inputs);
  const bool takesList = op == "AddN" || op == "Pack" || op == "ConcatV2";
  if (leading < 1 || (leading > 1 && !takesList))
    fail<FormatError>("its {} has {}", op, countOf(inputs.size(), "input"));

  FunctionCall result{std::string(kind.function),
                      {List(1, takesList ? List(inputs.begin(), inputs.begin() + leading) : inputs[0]), kind.fixed}};
  for (std::size_t index = 0; index < kind.inputs.size(); ++index)
    result.call.kwargs.set(kind.inputs[index], inputs[leading + index]);
  for (const auto& [name, keyword] : kind.attributes) result.call.kwargs.set(keyword, attribute(node, name));
  return result;
}

}  // namespace lamina::detail
