#include "containers/tensorflow/graph_def.hpp"

#include <lamina/core/ops.hpp>

#include <algorithm>
#include <array>

namespace lamina::detail::tf {
namespace {

// The numbers of the fields, by message.
struct GraphField {
  static constexpr int node = 1, library = 2, function = 1;
};
struct NodeField {
  static constexpr int name = 1, op = 2, input = 3, attr = 5;
};
struct AttrField {
  static constexpr int list = 1, text = 2, integer = 3, real = 4, flag = 5, type = 6, shape = 7, tensor = 8,
                       function = 10;
};
struct TensorField {
  static constexpr int type = 1, shape = 2, content = 4, floats = 5, doubles = 6, ints = 7, strings = 8, longs = 10,
                       bools = 11, halves = 13, unsignedInts = 16;
};
struct ShapeField {
  static constexpr int dim = 2, unknownRank = 3, size = 1;
};
struct FunctionField {
  static constexpr int signature = 1, node = 3, ret = 4, controlRet = 6;
};
struct OpField {
  static constexpr int name = 1, input = 2, output = 3;
};

/// In the order of their numbers.
constexpr auto typeNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"DT_INVALID", "invalid"},
    {"DT_FLOAT", "float32"},
    {"DT_DOUBLE", "float64"},
    {"DT_INT32", "int32"},
    {"DT_UINT8", "uint8"},
    {"DT_INT16", "int16"},
    {"DT_INT8", "int8"},
    {"DT_STRING", "string"},
    {"DT_COMPLEX64", "complex64"},
    {"DT_INT64", "int64"},
    {"DT_BOOL", "bool"},
    {"DT_QINT8", "qint8"},
    {"DT_QUINT8", "quint8"},
    {"DT_QINT32", "qint32"},
    {"DT_BFLOAT16", "bfloat16"},
    {"DT_QINT16", "qint16"},
    {"DT_QUINT16", "quint16"},
    {"DT_UINT16", "uint16"},
    {"DT_COMPLEX128", "complex128"},
    {"DT_HALF", "float16"},
    {"DT_RESOURCE", "resource"},
    {"DT_VARIANT", "variant"},
    {"DT_UINT32", "uint32"},
    {"DT_UINT64", "uint64"},
});

template <class Number>
std::string_view bytesOf(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

/// Those that a tensor lists one by one, as a vector.
Tensor listedElements(const Message& tensor, std::string_view type) {
  if (type == "string") {
    const std::vector<std::string_view> texts = tensor.texts(TensorField::strings);
    return Tensor::of<std::string>({texts.size()}, {texts.begin(), texts.end()});
  }
  const auto vectorOf = [](std::string_view name, const auto& numbers) {
    return readElements(name, {numbers.size()}, bytesOf(numbers));
  };
  if (type == "float32") return vectorOf(type, tensor.allFixed<float>(TensorField::floats));
  if (type == "float64") return vectorOf(type, tensor.allFixed<double>(TensorField::doubles));
  if (type.ends_with("float16")) {
    const std::vector<std::int64_t> bits = tensor.integers(TensorField::halves);
    return vectorOf(type, std::vector<std::uint16_t>(bits.begin(), bits.end()));
  }
  const int field = type == "int64"    ? TensorField::longs
                    : type == "bool"   ? TensorField::bools
                    : type == "uint32" ? TensorField::unsignedInts
                                       : TensorField::ints;
  return ops::cast(vectorOf("int64", tensor.integers(field)), readElements(type, {0}, "").dtype());
}

/// The last of the listed elements is repeated to fill the shape.
Tensor readTensor(const Message& tensor, const Shape& shape) {
  constexpr std::int64_t mostRepeated = 1 << 24;
  const std::string type = nameOfType(tensor.integer(TensorField::type));
  if (!tensor.text(TensorField::content).empty()) return readElements(type, shape, tensor.text(TensorField::content));
  Tensor listed = listedElements(tensor, type);
  if (listed.shape()[0] == 0)
    listed = type == "string" ? Tensor::of<std::string>({1}, {""}) : ops::cast(Tensor::zeros({1}), listed.dtype());
  const std::int64_t count = listed.shape()[0].value();
  if (count == shape.elementCount()) return ops::reshape(listed, shape);
  if (shape.elementCount() - count > (type == "string" ? 1024 : mostRepeated))
    fail<FormatError>("a constant of the shape {} lists only {} elements", shape, count);
  return ops::reshape(ops::take(listed, ops::minimum(ops::arange(shape.product()), count - 1)), shape);
}

void readConstant(const Message& tensor, const Source& owner, NodeDef& node) {
  Shape shape = readShape(tensor.message(TensorField::shape)).value_or(Shape());
  constexpr std::int64_t mostSpelledOut = 4096;
  if (shape.elementCount() > mostSpelledOut && tensor.text(TensorField::content).empty() &&
      listedElements(tensor, nameOfType(tensor.integer(TensorField::type))).shape()[0].value() <= 1) {
    node.attributes.set("shape", std::exchange(shape, {}));
  }
  node.value = {node.name, [=] { return shape; },
                [tensor, shape, owner](DType dtype) {
                  const Tensor value = readTensor(tensor, shape);
                  return value.dtype() == dtype ? value : ops::cast(value, dtype);
                }};
}

/// An attribute has one of these, and its list has any number, under the same numbers.
ConfigValue::List readAttributeItems(const Message& items) {
  ConfigValue::List all;
  for (const std::string_view text : items.texts(AttrField::text)) all.emplace_back(text);
  for (const std::int64_t number : items.integers(AttrField::integer)) all.emplace_back(number);
  for (const float number : items.allFixed<float>(AttrField::real)) all.emplace_back(number);
  for (const std::int64_t flag : items.integers(AttrField::flag)) all.emplace_back(flag != 0);
  for (const std::int64_t type : items.integers(AttrField::type)) all.emplace_back(nameOfType(type));
  for (const Message& shape : items.messages(AttrField::shape)) all.emplace_back(readShape(shape));
  return all;
}

ConfigValue readAttribute(const Message& attribute) {
  if (attribute.has(AttrField::list)) return readAttributeItems(attribute.message(AttrField::list));
  if (attribute.has(AttrField::function)) return attribute.message(AttrField::function).text(OpField::name);
  const ConfigValue::List items = readAttributeItems(attribute);
  return items.empty() ? ConfigValue() : items.back();
}

std::vector<NodeDef> readNodes(const std::vector<Message>& messages, const Source& owner) {
  std::vector<NodeDef> nodes;
  for (const Message& message : messages) {
    const std::vector<std::string_view> inputs = message.texts(NodeField::input);
    NodeDef node{std::string(message.text(NodeField::name)),
                 std::string(message.text(NodeField::op)),
                 {inputs.begin(), inputs.end()}};
    const std::map<std::string_view, std::string_view> attributes = message.map(NodeField::attr);
    std::vector<Config::Entry> entries;
    for (const auto& [name, value] : attributes) {
      if (mattersToResult(name)) entries.push_back({std::string(name), readAttribute(Message(value))});
    }
    node.attributes = Config(std::move(entries));
    if (node.op == "Const" && attributes.contains("value"))
      readConstant(Message(attributes.at("value")).message(AttrField::tensor), owner, node);
    nodes.push_back(std::move(node));
  }
  return nodes;
}

FunctionDef readFunctionDef(const Message& message, const Source& owner) {
  FunctionDef function;
  const Message signature = message.message(FunctionField::signature);
  for (const Message& argument : signature.messages(OpField::input))
    function.arguments.emplace_back(argument.text(OpField::name));
  function.nodes = readNodes(message.messages(FunctionField::node), owner);
  std::map<std::string_view, std::string_view> sources = message.map(FunctionField::ret);
  for (const Message& result : signature.messages(OpField::output))
    function.results.emplace_back(sources[result.text(OpField::name)]);
  for (const auto& [name, node] : message.map(FunctionField::controlRet)) function.effects.emplace_back(node);
  return function;
}

}  // namespace

GraphDef readGraphDef(const Message& message, const Source& owner) {
  GraphDef graph{readNodes(message.messages(GraphField::node), owner), {}};
  for (const Message& function : message.message(GraphField::library).messages(GraphField::function)) {
    graph.functions.emplace(function.message(FunctionField::signature).text(OpField::name),
                            [=] { return readFunctionDef(function, owner); });
  }
  return graph;
}

bool mattersToResult(std::string_view attribute) {
  constexpr std::array others{"value", "config", "config_proto", "executor_type", "Tin", "Tout", "output_shapes"};
  return !attribute.starts_with('_') && std::ranges::count(others, attribute) == 0;
}

std::string nameOfType(std::int64_t number) {
  constexpr std::int64_t asReference = 100;
  const std::int64_t plain = number > asReference ? number - asReference : number;
  return plain >= 0 && plain < std::ssize(typeNames) ? std::string(typeNames[plain].second)
                                                     : fmt::format("type {}", number);
}

std::string nameOfType(std::string_view name) {
  const auto* const found = std::ranges::find(typeNames, name, &decltype(typeNames)::value_type::first);
  return std::string(found != typeNames.end() ? found->second : name);
}

std::optional<Shape> readShape(const Message& message) {
  if (message.integer(ShapeField::unknownRank) != 0) return std::nullopt;
  Shape shape;
  for (const Message& dim : message.messages(ShapeField::dim)) {
    const std::int64_t size = dim.integer(ShapeField::size);
    shape.append(size < 0 ? None : Dim(size));
  }
  return shape;
}

}  // namespace lamina::detail::tf
