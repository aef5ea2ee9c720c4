#include "keras/read/tensorflow_functions.hpp"

#include "core/fail.hpp"
#include "keras/dialects/canonical.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace lamina::detail {
namespace {

/// Erases an argument that only says what Keras does anyway.
void dropIf(Config& arguments, std::string_view name, const ConfigValue& usual) {
  if (untagged(arguments.get<ConfigValue>(name, {})) == usual) arguments.erase(name);
}

/// Keras' Matmul transposes nothing, so such a product becomes an Einsum.
void adjustProduct(SavedOperation& operation) {
  const Config& given = operation.arguments;
  const auto transposes = [&](const std::string& side) {
    return given.get("transpose_" + side, false) || given.get("adjoint_" + side, false);
  };
  if (!transposes("a") && !transposes("b")) return;
  const std::string subscripts =
      fmt::format("...{},...{}->...ik", transposes("a") ? "ji" : "ij", transposes("b") ? "kj" : "jk");
  operation = {OperationKind::find("Einsum"),
               {{"subscripts", subscripts}, {"operands", ConfigValue::List{given.at("x1"), given.at("x2")}}}};
}

/// TensorFlow bounds the square of the length, and by default takes every axis.
void adjustNormalize(SavedOperation& operation) {
  operation.arguments.set("epsilon", std::sqrt(operation.arguments.get("epsilon", 1e-12)));
  operation.arguments.set("axis", operation.arguments.get<ConfigValue>("axis", {}));
}

/// TensorFlow lists the sizes of the parts, of which the last may be -1, and Keras where to cut.
void adjustSplit(SavedOperation& operation) {
  const ConfigValue sizes = untagged(operation.arguments.at("indices_or_sections"));
  if (!sizes.isList()) return;
  std::vector<Dim> cuts;
  for (std::size_t part = 0; part + 1 < sizes.list().size(); ++part) {
    const auto size = sizes.list()[part].as<std::int64_t>();
    if (size < 0) throw FormatError("only the last size of a split may be -1");
    cuts.push_back((cuts.empty() ? 0 : cuts.back()) + size);
  }
  operation.arguments.set("indices_or_sections", cuts);
}

void adjustPad(SavedOperation& operation) {
  auto mode = operation.arguments.get<std::string>("mode", "constant");
  std::ranges::transform(mode, mode.begin(), [](unsigned char letter) { return std::tolower(letter); });
  operation.arguments.set("mode", mode);
  if (mode != "constant") operation.arguments.erase("constant_values");
}

/// A TensorFlow function as a class of Keras 3. Its first argument is positional, and the others are named.
struct Counterpart {
  std::string_view className;
  std::vector<std::pair<std::string_view, std::string_view>> renamed{};
  Config defaults{};  ///< Where TensorFlow's differ from Keras', or Keras always saves one
  Config needless{};  ///< Arguments that Keras lacks, with the values for which that is no matter
  void (*adjust)(SavedOperation&) = nullptr;
};

std::map<std::string, Counterpart, std::less<>> counterparts() {
  std::map<std::string, Counterpart, std::less<>> table{
      {"where", {"Where", {{"x", "x1"}, {"y", "x2"}}}},
      {"clip_by_value", {"Clip", {{"clip_value_min", "x_min"}, {"clip_value_max", "x_max"}}}},
      {"matmul", {.className = "Matmul", .renamed = {{"b", "x2"}}, .adjust = adjustProduct}},
      {"tensordot", {"Tensordot", {{"b", "x2"}}}},
      {"atan2", {"Arctan2", {{"x", "x2"}}}},
      {"bias_add", {"Add", {{"bias", "x2"}}}},
      {"l2_normalize", {.className = "Normalize", .adjust = adjustNormalize}},
      {"norm", {.className = "Norm", .needless = {{"ord", "euclidean"}}}},
      {"squeeze", {.className = "Squeeze", .needless = {{"axis", ConfigValue::List()}}}},
      {"sort", {.className = "Sort", .needless = {{"direction", "ASCENDING"}}}},
      {"argsort", {.className = "Argsort", .needless = {{"direction", "ASCENDING"}, {"stable", true}}}},
      {"top_k", {"TopK", {}, {{"k", 1}}}},
      {"cumprod", {"Cumprod", {}, {{"axis", 0}}}},
      {"unsorted_segment_sum", {"SegmentSum"}},
      {"slice", {"Slice", {{"begin", "start_indices"}, {"size", "shape"}}}},
      {"argmax", {"Argmax", {}, {{"axis", 0}}}},
      {"argmin", {"Argmin", {}, {{"axis", 0}}}},
      {"image.resize", {"ResizeImages", {{"method", "interpolation"}}}},
      {"image.rgb_to_grayscale", {"RGBToGrayscale"}},
      {"reshape", {"Reshape", {{"shape", "newshape"}}}},
      {"transpose", {"Transpose", {{"perm", "axes"}}}},
      {"concat", {"Concatenate"}},
      {"reverse", {"Flip"}},
      {"tile", {"Tile", {{"multiples", "repeats"}}}},
      {"split",
       {.className = "Split", .renamed = {{"num_or_size_splits", "indices_or_sections"}}, .adjust = adjustSplit}},
      {"pad", {.className = "Pad", .renamed = {{"paddings", "pad_width"}}, .adjust = adjustPad}},
      {"getitem", {"GetItem", {{"slice_spec", "key"}}}},
      {"gather", {"Take", {}, {{"axis", 0}}, {{"batch_dims", 0}}}},
      {"cumsum", {"Cumsum", {}, {{"axis", 0}}}},
      {"one_hot", {"OneHot", {{"depth", "num_classes"}}}},
      {"leaky_relu", {"LeakyRelu", {{"alpha", "negative_slope"}}}},
      {"gelu", {"Gelu", {}, {{"approximate", false}}}},
      {"softmax", {"Softmax", {}, {{"axis", -1}}}},
      {"log_softmax", {"LogSoftmax", {}, {{"axis", -1}}}},
  };
  using Names = std::vector<std::pair<const char*, const char*>>;
  const Names withTwoOperands{{"add", "Add"},
                              {"subtract", "Subtract"},
                              {"multiply", "Multiply"},
                              {"truediv", "TrueDivide"},
                              {"divide", "Divide"},
                              {"floordiv", "FloorDivide"},
                              {"floor_div", "FloorDivide"},
                              {"floormod", "Mod"},
                              {"pow", "Power"},
                              {"maximum", "Maximum"},
                              {"minimum", "Minimum"},
                              {"equal", "Equal"},
                              {"not_equal", "NotEqual"},
                              {"less", "Less"},
                              {"less_equal", "LessEqual"},
                              {"greater", "Greater"},
                              {"greater_equal", "GreaterEqual"},
                              {"logical_and", "LogicalAnd"},
                              {"logical_or", "LogicalOr"},
                              {"logical_xor", "LogicalXor"},
                              {"divide_no_nan", "DivideNoNan"},
                              {"squared_difference", "SquaredDifference"},
                              {"eq", "Equal"},
                              {"ne", "NotEqual"},
                              {"realdiv", "TrueDivide"}};
  const Names withSameArguments{{"logical_not", "LogicalNot"},
                                {"negative", "Negative"},
                                {"abs", "Absolute"},
                                {"square", "Square"},
                                {"sqrt", "Sqrt"},
                                {"rsqrt", "Rsqrt"},
                                {"reciprocal", "Reciprocal"},
                                {"exp", "Exp"},
                                {"expm1", "Expm1"},
                                {"log", "Log"},
                                {"log1p", "Log1p"},
                                {"tanh", "Tanh"},
                                {"sin", "Sin"},
                                {"cos", "Cos"},
                                {"erf", "Erf"},
                                {"floor", "Floor"},
                                {"ceil", "Ceil"},
                                {"round", "Round"},
                                {"sign", "Sign"},
                                {"cast", "Cast"},
                                {"zeros_like", "ZerosLike"},
                                {"ones_like", "OnesLike"},
                                {"relu", "Relu"},
                                {"relu6", "Relu6"},
                                {"sigmoid", "Sigmoid"},
                                {"softplus", "Softplus"},
                                {"softsign", "Softsign"},
                                {"silu", "Silu"},
                                {"selu", "Selu"},
                                {"elu", "Elu"},
                                {"reduce_sum", "Sum"},
                                {"reduce_mean", "Mean"},
                                {"reduce_max", "Max"},
                                {"reduce_min", "Min"},
                                {"reduce_any", "Any"},
                                {"reduce_all", "All"},
                                {"reduce_variance", "Var"},
                                {"reduce_std", "Std"},
                                {"reduce_logsumexp", "Logsumexp"},
                                {"expand_dims", "ExpandDims"},
                                {"erfc", "Erfc"},
                                {"stack", "Stack"},
                                {"broadcast_to", "BroadcastTo"},
                                {"reduce_prod", "Prod"},
                                {"tan", "Tan"},
                                {"asin", "Arcsin"},
                                {"acos", "Arccos"},
                                {"atan", "Arctan"},
                                {"sinh", "Sinh"},
                                {"cosh", "Cosh"},
                                {"asinh", "Arcsinh"},
                                {"acosh", "Arccosh"},
                                {"atanh", "Arctanh"},
                                {"is_nan", "Isnan"},
                                {"is_inf", "Isinf"},
                                {"is_finite", "Isfinite"},
                                {"log_sigmoid", "LogSigmoid"},
                                {"identity", "Copy"},
                                {"stop_gradient", "StopGradient"},
                                {"add_n", "AddN"},
                                {"unstack", "Unstack"},
                                {"roll", "Roll"},
                                {"shape", "Shape"},
                                {"depth_to_space", "DepthToSpace"},
                                {"space_to_depth", "SpaceToDepth"},
                                {"convert_to_tensor", "ConvertToTensor"}};
  for (const auto& [function, className] : withTwoOperands) table[function] = {className, {{"y", "x2"}}};
  for (const auto& [function, className] : withSameArguments) table[function] = {className};
  return table;
}

/// By the last part of a name such as "compat.v1.transpose" or "math.reduce_mean".
const Counterpart* findCounterpart(std::string_view function) {
  static const std::map<std::string, Counterpart, std::less<>> table = counterparts();
  const std::string_view space = function.substr(0, function.starts_with("image.") ? 0 : function.rfind('.') + 1);
  constexpr std::array spaces{"", "math.", "nn.", "linalg.", "compat.v1.", "compat.v1.nn.", "__operators__."};
  const auto found = table.find(function.substr(space.size()));
  // TensorFlow 1's `where` broadcasts its condition along other axes.
  return found != table.end() && std::ranges::count(spaces, space) != 0 && function != "compat.v1.where"
             ? &found->second
             : nullptr;
}

}  // namespace

void SavedOperation::addCall(SavedCall call) {
  if (kind->isVariadic) call.args = {ConfigValue(call.args)};
  if (call.args.size() > kind->operandCount) fail<FormatError>("it is called with {} arguments", call.args.size());
  for (std::size_t index = 0; index < call.args.size(); ++index)
    arguments.set(kind->parameters[index].name, call.args[index]);
  for (const auto& [key, value] : call.kwargs) arguments.set(key, value);
}

std::optional<SavedOperation> fromTensorFlow(std::string_view function, const SavedCall& call) {
  const Counterpart* counterpart = findCounterpart(function);
  if (counterpart == nullptr) return std::nullopt;
  SavedOperation operation{OperationKind::find(counterpart->className), {}};
  operation.addCall(call);
  Config& arguments = operation.arguments;
  for (const auto& [from, to] : counterpart->renamed) renameKey(arguments, from, to);
  for (const auto& [key, value] : counterpart->defaults) arguments.set(key, arguments.get(key, value));
  for (const auto& [key, value] : counterpart->needless) dropIf(arguments, key, value);
  for (const std::string_view key : {"name", "output_type", "out_type", "optimize"}) arguments.erase(key);
  dropIf(arguments, "data_format", "NHWC");
  if (counterpart->adjust != nullptr) counterpart->adjust(operation);
  return operation;
}

}  // namespace lamina::detail
