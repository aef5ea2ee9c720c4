#include "keras/read/operation_reader.hpp"

#include "core/fail.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/structure.hpp"
#include "keras/read/graph_def.hpp"
#include "keras/read/tensorflow_functions.hpp"
#include "layers/operation.hpp"
#include "layers/registry.hpp"

#include <map>

namespace lamina::detail {
namespace {

/// Turns what a file has into Arguments, whose values count the tensors of one call.
class ArgumentReader {
 public:
  explicit ArgumentReader(const SavedCall& call) {
    for (std::size_t input = 0; const Reference& tensor : referencesIn(call)) inputs_.emplace(keyOf(tensor), input++);
  }

  Argument read(const ConfigValue& value) const {
    if (value.isNull()) return {};
    if (value.isBool()) return value.as<bool>();
    if (value.isInteger()) return value.as<std::int64_t>();
    if (value.isNumber()) return value.as<double>();
    if (value.isText()) return value.text();
    if (value.isList()) return readList(value);
    if (const std::optional<Reference> tensor = asReference(value)) return readTensor(*tensor);
    if (const ConfigValue* items = tupleItems(value)) return read(*items);
    if (const std::optional<Tensor> array = asConstant(value)) return *array;

    const auto tag = value.config().get<std::string>("class_name", "");
    if (tag == "__ellipsis__") return Argument::Ellipsis{};
    if (tag == "TensorShape") return read(value.config().at("items"));
    const Config& bounds = tag == "__slice__" ? value.config().at("config").config() : value.config();
    if (!bounds.contains("start"))
      fail<FormatError>("lamina does not support an argument such as {:.80}", value.toString());
    const auto bound = [&](std::string_view key) { return read(bounds.get<ConfigValue>(key, {})); };
    return Argument::slice(bound("start"), bound("stop"), bound("step"));
  }

 private:
  using Key = std::tuple<std::string, std::int64_t, std::size_t>;
  static Key keyOf(const Reference& tensor) { return {tensor.layer, tensor.call, tensor.output}; }

  Argument readTensor(const Reference& tensor) const {
    const auto found = inputs_.find(keyOf(tensor));
    if (found == inputs_.end()) throw FormatError("its config holds a tensor");
    return Argument::Value{found->second};
  }

  Argument readList(const ConfigValue& list) const {
    constexpr std::size_t longestOfNumbers = 64;  // an array takes far less memory
    if (list.list().size() > longestOfNumbers && list.list()[0].isNumber()) {
      if (const std::optional<Tensor> array = asConstant(list)) return *array;
    }
    Argument::List items;
    for (const ConfigValue& item : list.list()) items.push_back(read(item));
    return items;
  }

  std::map<Key, std::size_t> inputs_;
};

bool isTensorFlowOp(const Config& object) {
  const ConfigValue& kind = object.at("class_name");
  return kind == "TFOpLambda" || kind == "SlicingOpLambda" || kind == "TensorFlowOpLayer";
}

SavedCall onlyCallOf(const Config& object) {
  const ConfigValue::List& nodes = object.at("inbound_nodes").list();
  if (nodes.size() != 1) fail<FormatError>("an op has one call, but this has {}", nodes.size());
  return readCall(nodes[0]);
}

std::optional<SavedOperation> readTensorFlowOp(const Config& object) {
  const Config& config = object.at("config").config();
  if (!config.contains("node_def")) return fromTensorFlow(config.get<std::string>("function"), onlyCallOf(object));
  const std::optional<FunctionCall> node = readGraphNode(config, onlyCallOf(object));
  return node ? fromTensorFlow(node->function, node->call) : std::nullopt;
}

std::optional<SavedOperation> readKerasOp(const Config& object) {
  const OperationKind* kind = OperationKind::find(object.at("class_name").text());
  if (kind == nullptr || !object.get("module", std::string(kind->module)).ends_with(kind->module)) return std::nullopt;
  SavedOperation operation{kind, object.at("config").config()};
  operation.arguments.erase("name");
  operation.addCall(onlyCallOf(object));
  return operation;
}

}  // namespace

bool isOperation(const Config& object, const Dialect& dialect) {
  if (isTensorFlowOp(object)) return true;
  if (object.contains("module")) return object.get<std::string>("module", "").starts_with("keras.src.ops.");
  // Keras 3's .h5 files name no modules, and an op's class may have a layer's name.
  const std::string& kind = object.at("class_name").text();
  if (isBuiltInClass(kind) && OperationKind::find(kind) == nullptr) return false;  // a few of these save no `trainable`
  return dialect.generation() == 3 && object.contains("inbound_nodes") &&
         !object.at("config").config().contains("trainable");
}

LayerPtr readOperation(const Config& object) {
  const std::optional<SavedOperation> saved = isTensorFlowOp(object) ? readTensorFlowOp(object) : readKerasOp(object);
  if (!saved) return nullptr;
  const ArgumentReader reader(onlyCallOf(object));
  NamedArguments arguments;
  for (const auto& [key, value] : saved->arguments) arguments.push_back({key, reader.read(value)});
  return Operation({*saved->kind, arguments},
                   object.get("name", object.at("config").config().get<std::string>("name", "")))
      .share();
}

}  // namespace lamina::detail
