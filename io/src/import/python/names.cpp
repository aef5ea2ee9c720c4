// Modules, attributes, and what a call of each kind of object does.
#include <lamina/layers/layer.hpp>

#include "import/python/library.hpp"
#include "layers/evaluation.hpp"
#include "layers/registry.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

namespace lamina::detail::python {
namespace {

/// The one name by which the table knows a module.
std::string canonicalPath(const std::string& path) {
  static const std::map<std::string_view, std::string_view> aliases{{"backend", "K"},
                                                                    {"keras.backend", "K"},
                                                                    {"K.tensorflow_backend", "K"},
                                                                    {"tensorflow", "tf"},
                                                                    {"ktf", "tf"},
                                                                    {"K.tf", "tf"},
                                                                    {"tf.math", "tf"},
                                                                    {"tf.nn", "tf"},
                                                                    {"tf.linalg", "tf"},
                                                                    {"tf.compat.v2", "tf"},
                                                                    {"tf.compat.v1", "tf1"},
                                                                    {"tf1.math", "tf1"},
                                                                    {"tf1.nn", "tf1"},
                                                                    {"tf.keras", "keras"},
                                                                    {"tf1.keras", "keras"},
                                                                    {"tf_keras", "keras"},
                                                                    {"keras.ops", "ops"},
                                                                    {"ops.nn", "ops"},
                                                                    {"ops.numpy", "ops"},
                                                                    {"ops.math", "ops"},
                                                                    {"ops.linalg", "ops"},
                                                                    {"keras.layers", "layers"},
                                                                    {"keras.activations", "activations"},
                                                                    {"numpy", "np"}};
  const auto found = aliases.find(path);
  return found != aliases.end() ? std::string(found->second) : path;
}

bool isDTypeName(std::string_view name) {
  constexpr std::array names{"float16", "float32", "float64", "int8",   "int16",
                             "int32",   "int64",   "uint8",   "uint16", "bool"};
  return std::ranges::count(names, name) != 0;
}

/// The layers without weights that a function may make, with the options that they take by position.
const std::vector<std::string_view>* positionalOptionsOf(std::string_view className) {
  using Keys = std::vector<std::string_view>;
  static const std::map<std::string_view, Keys> classes{{"Activation", {"activation"}},
                                                        {"ReLU", {"max_value", "negative_slope", "threshold"}},
                                                        {"Softmax", {"axis"}},
                                                        {"MaxPooling", {"pool_size", "strides", "padding"}},
                                                        {"AveragePooling", {"pool_size", "strides", "padding"}},
                                                        {"GlobalMaxPooling", {}},
                                                        {"GlobalAveragePooling", {}},
                                                        {"UpSampling", {"size"}},
                                                        {"ZeroPadding", {"padding"}},
                                                        {"Cropping", {"cropping"}},
                                                        {"Reshape", {"target_shape"}},
                                                        {"Permute", {"dims"}},
                                                        {"RepeatVector", {"n"}},
                                                        {"Flatten", {}},
                                                        {"Concatenate", {"axis"}},
                                                        {"Dot", {"axes", "normalize"}},
                                                        {"Add", {}},
                                                        {"Subtract", {}},
                                                        {"Multiply", {}},
                                                        {"Average", {}},
                                                        {"Maximum", {}},
                                                        {"Minimum", {}}};
  const auto found = classes.find(className.substr(0, className.find_first_of("123")));
  return found != classes.end() && isBuiltInClass(className) ? &found->second : nullptr;
}

}  // namespace

std::string describeCall(std::string_view name, const CallArguments& arguments) {
  std::vector<std::string> parts;
  for (const Object& argument : arguments.positional) parts.push_back(argument.describe());
  for (const auto& [key, argument] : arguments.keywords) parts.push_back(key + '=' + argument.describe());
  return fmt::format("{}({})", name, fmt::join(parts, ", "));
}

Object Library::global(const std::string& name) {
  constexpr std::array known{"K",
                             "tf",
                             "np",
                             "math",
                             "ops",
                             "keras",
                             "layers",
                             "activations",
                             "abs",
                             "all",
                             "any",
                             "bool",
                             "enumerate",
                             "float",
                             "int",
                             "isinstance",
                             "len",
                             "list",
                             "max",
                             "min",
                             "pow",
                             "range",
                             "reversed",
                             "round",
                             "slice",
                             "sum",
                             "tuple",
                             "xrange",
                             "zip",
                             "ValueError",
                             "TypeError",
                             "Exception",
                             "AssertionError",
                             "NotImplementedError"};
  if (const auto defined = definitions_.find(name); defined != definitions_.end()) return defined->second;
  if (name == "True" || name == "False") return name == "True";
  if (name == "Ellipsis") return Argument::Ellipsis{};
  if (positionalOptionsOf(name) != nullptr) return member("layers", name);
  const std::string path = canonicalPath(name);
  if (std::ranges::count(known, path) == 0) {
    fail<ValueError>(
        "it uses {}, which the file does not hold and lamina does not evaluate. If that is a constant, give it with "
        "--define NAME=VALUE, or in `definitions`",
        quote(name));
  }
  return heap_->make(Name{path});
}

Object Library::member(const std::string& module, const std::string& name) {
  static const std::map<std::string_view, double> constants{
      {"pi", std::numbers::pi}, {"e", std::numbers::e}, {"inf", std::numeric_limits<double>::infinity()}};
  if (name == "newaxis") return {};
  if (isDTypeName(name)) return heap_->text(name);
  if (module.ends_with(".ResizeMethod") && (name == "BILINEAR" || name == "NEAREST_NEIGHBOR")) {
    return heap_->text(name == "BILINEAR" ? "bilinear" : "nearest");
  }
  if (const auto found = constants.find(name); found != constants.end() && (module == "np" || module == "math"))
    return found->second;
  heap_->spend((module.size() + name.size()) / 16);
  return heap_->make(Name{canonicalPath(module + '.' + name)});
}

Object Library::sizesOf(const Tensor& x, Sequence::Kind kind) {
  Objects sizes;
  for (const Dim size : x.shape()) sizes.push_back(size.isKnown() ? Object(size.value()) : UnknownSize{});
  return heap_->sequence(kind, std::move(sizes));
}

Object Library::attribute(const Object& owner, const std::string& name) {
  if (const auto* module = owner.as<Name>(); module != nullptr && module->owner.empty())
    return member(module->path, name);
  if (const auto* array = owner.as<Array>()) {
    if (name == "shape" || name == "_keras_shape") return sizesOf(array->tensor, Sequence::Kind::Tuple);
    if (name == "dtype") return heap_->text(std::string(toString(array->tensor.dtype())));
    if (name == "ndim") return std::int64_t{array->tensor.rank()};
  }
  if (const auto* shape = owner.as<Sequence>(); shape != nullptr && (name == "rank" || name == "ndims"))
    return std::int64_t{std::ssize(shape->items)};
  // TensorFlow wraps sizes and dtypes in objects.
  const bool isSize = owner.isInteger() || owner.is<UnknownSize>();
  if ((isSize && name == "value") || (owner.is<std::string*>() && (name == "name" || name == "base_dtype")))
    return owner;
  return heap_->make(Name{name, {owner}});
}

Object Library::call(const Object& callee, const CallArguments& arguments) {
  if (const auto* layer = callee.as<LayerObject>()) return callLayer(*layer, arguments);
  if (const auto* dtype = callee.as<std::string>();
      dtype != nullptr && isDTypeName(*dtype) && arguments.positional.size() == 1) {
    return call(member("K", "cast"), {{arguments.positional[0], callee}});
  }
  const Name& function = callee.to<Name>("a function");
  if (function.path.starts_with("layers.") && function.owner.empty())
    return makeLayer(function.path.substr(7), arguments);
  std::optional<Object> result;
  if (function.owner.empty()) {
    result = withContext([&] { return printable(callee.describe()); },
                         [&] {
                           const std::optional<Object> plain = callBuiltIn(function.path, arguments);
                           return plain ? plain : callOperation(function.path, arguments);
                         });
  } else if (arguments.keywords.empty()) {
    result = callMethod(function, arguments.positional);
  }
  if (!result) fail<ValueError>("it calls {}, which lamina does not evaluate", quote(function.path));
  return *result;
}

Object Library::makeLayer(const std::string& className, const CallArguments& arguments) {
  const std::vector<std::string_view>* keys = positionalOptionsOf(className);
  if (keys == nullptr || arguments.positional.size() > keys->size()) {
    fail<ValueError>("it makes {}, which lamina does not evaluate", printable(describeCall(className, arguments)));
  }
  Config options;
  for (const Object& argument : arguments.positional)
    options.set(keys->at(options.size()), heap_->toArgument(argument).toConfig());
  for (const auto& [key, argument] : arguments.keywords) options.set(key, heap_->toArgument(argument).toConfig());
  options.erase("name");
  if (conventions_.isBeforeKeras3 && options.get<ConfigValue>("activation", {}) == "hard_sigmoid")
    options.set("activation", "hard_sigmoid_keras2");
  if (conventions_.isStandalone && options.get<ConfigValue>("interpolation", {}) == "bilinear")
    options.set("half_pixel_centers", false);
  return heap_->make(LayerObject{className, options});
}

Object Library::callLayer(const LayerObject& layer, const CallArguments& arguments) {
  if (arguments.positional.size() != 1 || !arguments.keywords.empty())
    throw ValueError("a layer inside it may be given only its inputs");
  const LayerPtr made = makeBuiltIn(layer.className, layer.options, [](const ConfigValue&) -> LayerPtr {
    throw ValueError("a layer inside it cannot hold another");
  });
  LayerAccess::state(*made).name = layer.className;
  for (const auto& [key, value] : layer.options) {
    if (!made->config().contains(key)) fail<ValueError>("{} has no option {}", layer.className, quote(key));
  }
  const Object& given = arguments.positional[0];
  Tensors inputs;
  for (const Object& input : given.is<Sequence*>() ? heap_->itemsOf(given) : Objects{given})
    inputs.push_back(heap_->toTensor(input));
  return heap_->array(Evaluation::eager().call(*made, inputs, {}, {}, false).values[0],
                      describeCall(layer.className, arguments));
}

}  // namespace lamina::detail::python
