#include "keras/read/operation_reader.hpp"

#include "core/fail.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/saved_call.hpp"
#include "keras/read/graph_def.hpp"
#include "layers/operation.hpp"
#include "layers/registry.hpp"

#include <algorithm>
#include <map>

namespace lamina::detail {
namespace {

/// A TensorFlow function as a class of Keras 3. Its first argument is positional, and the others are named.
struct Counterpart {
  std::string_view className;
  std::vector<std::pair<std::string_view, std::string_view>> renamed{};
  Config defaults{};  ///< Where TensorFlow's differ from Keras', or Keras always saves one
};

std::map<std::string, Counterpart, std::less<>> counterparts() {
  std::map<std::string, Counterpart, std::less<>> table{
      {"where", {"Where", {{"x", "x1"}, {"y", "x2"}}}},
      {"clip_by_value", {"Clip", {{"clip_value_min", "x_min"}, {"clip_value_max", "x_max"}}}},
      {"matmul", {"Matmul", {{"b", "x2"}}}},
      {"tensordot", {"Tensordot", {{"b", "x2"}}}},
      {"atan2", {"Arctan2", {{"x", "x2"}}}},
      {"bias_add", {"Add", {{"bias", "x2"}}}},
      {"l2_normalize", {"Normalize", {}, {{"epsilon", 1e-12}}}},
      {"norm", {"Norm"}},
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
      {"split", {"Split", {{"num_or_size_splits", "indices_or_sections"}}}},
      {"pad", {"Pad", {{"paddings", "pad_width"}}}},
      {"getitem", {"GetItem", {{"slice_spec", "key"}}}},
      {"gather", {"Take", {}, {{"axis", 0}}}},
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
                                {"squeeze", "Squeeze"},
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

/// Numbers the tensors inside a value, and gives slices and the ellipsis Keras 3's form.
ConfigValue withPlaceholders(const ConfigValue& value, std::size_t& inputs) {
  if (asReference(value)) return Operation::placeholder(inputs++);
  if (value.isList()) {
    ConfigValue::List items;
    for (const ConfigValue& item : value.list()) items.push_back(withPlaceholders(item, inputs));
    return items;
  }
  if (!value.isConfig()) return value;
  if (const ConfigValue* items = tupleItems(value)) return withPlaceholders(*items, inputs);

  const auto tag = value.config().get<std::string>("class_name", "");
  if (tag == "__ellipsis__") return Config{{"class_name", tag}, {"config", Config()}};
  if (tag != "__slice__" && !value.config().contains("start")) return value;
  const Config& saved = tag == "__slice__" ? value.config().at("config").config() : value.config();
  Config bounds;
  for (const std::string_view key : {"start", "step", "stop"}) {  // in the order of `referencesIn`
    bounds.set(key, withPlaceholders(saved.get<ConfigValue>(key, {}), inputs));
  }
  return Config{{"class_name", "__slice__"}, {"config", bounds}};
}

/// TensorFlow lists the sizes of the parts, of which the last may be -1, and Keras where to cut.
ConfigValue cutsFromSizes(const ConfigValue& sizes) {
  if (!sizes.isList()) return sizes;
  std::vector<Dim> cuts;
  for (std::size_t part = 0; part + 1 < sizes.list().size(); ++part) {
    const auto size = sizes.list()[part].as<std::int64_t>();
    if (size < 0) throw FormatError("only the last size of a split may be -1");
    cuts.push_back((cuts.empty() ? 0 : cuts.back()) + size);
  }
  return cuts;
}

/// Keras' Matmul transposes nothing, so such a product becomes an Einsum.
bool rewriteTransposedProduct(Config& parameters) {
  const auto transposes = [&](const std::string& side) {
    return parameters.get("transpose_" + side, false) || parameters.get("adjoint_" + side, false);
  };
  if (!transposes("a") && !transposes("b")) return false;
  const std::string subscripts =
      fmt::format("...{},...{}->...ik", transposes("a") ? "ji" : "ij", transposes("b") ? "kj" : "jk");
  parameters = {{"subscripts", subscripts}, {"operands", ConfigValue::List{parameters.at("x1"), parameters.at("x2")}}};
  return true;
}

void translate(Config& parameters, const Counterpart& counterpart) {
  for (const auto& [from, to] : counterpart.renamed) renameKey(parameters, from, to);
  for (const auto& [key, value] : counterpart.defaults) parameters.set(key, parameters.get(key, value));
  for (const std::string_view key : {"name", "output_type", "out_type", "optimize"}) parameters.erase(key);
  if (parameters.get<ConfigValue>("data_format", {}) == "NHWC") parameters.erase("data_format");
  if (counterpart.className == "Normalize")
    parameters.set("epsilon", std::sqrt(parameters.get<double>("epsilon")));  // of the square
  if (counterpart.className == "Normalize")
    parameters.set("axis", parameters.get<ConfigValue>("axis", {}));  // Keras' default is -1
  if (counterpart.className == "Norm" && parameters.get<ConfigValue>("ord", {}) == "euclidean") parameters.erase("ord");
  if (counterpart.className == "Split") {
    parameters.set("indices_or_sections", cutsFromSizes(parameters.at("indices_or_sections")));
  }
  if (counterpart.className == "Take" && parameters.get("batch_dims", 0) == 0) parameters.erase("batch_dims");
  if (counterpart.className == "Pad") {
    auto mode = parameters.get<std::string>("mode", "constant");
    std::ranges::transform(mode, mode.begin(), [](unsigned char letter) { return std::tolower(letter); });
    parameters.set("mode", mode);
    if (mode != "constant") parameters.erase("constant_values");
  }
}

bool isTensorFlowOp(const Config& object) {
  const ConfigValue& kind = object.at("class_name");
  return kind == "TFOpLambda" || kind == "SlicingOpLambda" || kind == "TensorFlowOpLayer";
}

SavedCall onlyCallOf(const Config& object) {
  const ConfigValue::List& nodes = object.at("inbound_nodes").list();
  if (nodes.size() != 1) fail<FormatError>("an op has one call, but this has {}", nodes.size());
  return readCall(nodes[0]);
}

/// Adds a call's arguments to the parameters of an op.
void addArguments(const OperationKind& kind, SavedCall call, Config& parameters) {
  if (kind.className == "Einsum") call.args = {ConfigValue(call.args)};  // it takes any number of operands
  if (call.args.size() > kind.operands.size()) fail<FormatError>("it is called with {} arguments", call.args.size());
  std::size_t inputs = 0;
  for (std::size_t index = 0; index < call.args.size(); ++index) {
    parameters.set(kind.operands[index], withPlaceholders(call.args[index], inputs));
  }
  for (const auto& [key, value] : call.kwargs) parameters.set(key, withPlaceholders(value, inputs));
}

LayerPtr readTensorFlowOp(const Config& object, const std::string& name) {
  const Config& config = object.at("config").config();
  const std::optional<FunctionCall> saved = config.contains("node_def")
                                                ? readGraphNode(config, onlyCallOf(object))
                                                : FunctionCall{config.get<std::string>("function"), onlyCallOf(object)};
  const Counterpart* counterpart = saved ? findCounterpart(saved->function) : nullptr;
  if (counterpart == nullptr) return nullptr;
  const OperationKind* kind = findOperation(counterpart->className);
  Config parameters;
  addArguments(*kind, saved->call, parameters);
  translate(parameters, *counterpart);
  if (kind->className == "Matmul" && rewriteTransposedProduct(parameters)) kind = findOperation("Einsum");
  return Operation(*kind, parameters, name).share();
}

}  // namespace

bool isOperation(const Config& object, const Dialect& dialect) {
  if (isTensorFlowOp(object)) return true;
  if (object.contains("module")) return object.get<std::string>("module", "").starts_with("keras.src.ops.");
  // Keras 3's .h5 files name no modules, and an op's class may have a layer's name.
  const std::string& kind = object.at("class_name").text();
  if (isBuiltInClass(kind) && findOperation(kind) == nullptr) return false;  // a few of these save no `trainable`
  return dialect.generation() == 3 && object.contains("inbound_nodes") &&
         !object.at("config").config().contains("trainable");
}

LayerPtr readOperation(const Config& object) {
  const Config& config = object.at("config").config();
  const auto name = object.get("name", config.get<std::string>("name", ""));
  if (isTensorFlowOp(object)) return readTensorFlowOp(object, name);
  const OperationKind* kind = findOperation(object.at("class_name").text());
  if (kind == nullptr || !object.get("module", std::string(kind->module)).ends_with(kind->module)) return nullptr;
  Config parameters = untagged(config).config();
  parameters.erase("name");
  addArguments(*kind, onlyCallOf(object), parameters);
  return Operation(*kind, parameters, name).share();
}

}  // namespace lamina::detail
