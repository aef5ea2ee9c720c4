#include "keras/dialects/layer_classes.hpp"

#include <lamina/layers/padding.hpp>

#include "core/fail.hpp"
#include "core/spelling.hpp"
#include "keras/dialects/hub_classes.hpp"
#include "layers/operation.hpp"
#include "layers/registry.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

constexpr std::string_view ownPackage = "lamina>";

bool isFromKeras(const Config& object) {
  if (object.get<std::string>("registered_name", "").find('>') != std::string::npos) return false;
  if (!object.contains("module")) return true;
  const auto module = object.get<std::string>("module", "");
  const std::string_view package = std::string_view(module).substr(0, module.find('.'));
  return package == "keras" || package == "tf_keras" || package == "tensorflow" || package == "keras_core";
}

/// Empty unless the class is one that an application defines.
std::string_view applicationOf(std::string_view className) {
  if (className == "LayerScale" || className == "StochasticDepth") return "convnext";
  return className == "CustomScaleLayer" ? "inception_resnet_v2" : "";
}

/// Whether Keras lacks the class.
bool isLaminasOwn(std::string_view className) { return className.ends_with("Padding"); }

}  // namespace

std::string withoutPackage(const std::string& className) { return className.substr(className.find('>') + 1); }

bool isModelClass(const Config& object) {
  const ConfigValue& name = object.at("class_name");
  return name == "Functional" || name == "Model" || name == "Sequential";
}

std::optional<std::string> builtInClassOf(const Config& object) {
  auto saved = object.get<std::string>("class_name");
  if (saved == "GroupedQueryAttention") {
    saved = "GroupQueryAttention";  // Python's name for it, and the one it is exported as
  }
  // FeatureSpace's own layers.
  if (saved == "TFDConcat" && isFromKeras(object)) return "Concatenate";
  if (saved == "TFDIdentity" && isFromKeras(object)) return "Identity";
  std::string name = withoutPackage(saved);
  if (saved == "CuDNNLSTM" || saved == "CuDNNGRU") return saved;
  if (isHubClass(name) && isFromHub(object)) return name;
  if (!isBuiltInClass(name)) return std::nullopt;
  if (name == "CustomScaleLayer" && object.get("registered_name", saved) == "Custom>CustomScaleLayer")
    return name;  // tf.keras registers it
  if (isLaminasOwn(name)) {
    return object.get("registered_name", saved).starts_with(ownPackage) ? std::optional(name) : std::nullopt;
  }
  return name == saved && isFromKeras(object) ? std::optional(name) : std::nullopt;
}

const CustomLayer* findCustomClass(const Config& object, const std::vector<CustomLayer>& classes) {
  const auto name = object.get<std::string>("class_name");
  const auto found = std::ranges::find_if(classes, [&](const CustomLayer& custom) {
    return custom.className == name || custom.className == withoutPackage(name) ||
           custom.className == object.get<std::string>("registered_name", "");
  });
  return found != classes.end() ? &*found : nullptr;
}

Config classKeysOf(const Layer& layer) {
  const std::string name = layer.className();
  const auto keys = [&](const ConfigValue& module, const ConfigValue& registered) {
    return Config{{"module", module}, {"class_name", name}, {"registered_name", registered}};
  };
  if (dynamic_cast<const Model*>(&layer) != nullptr) {
    return name == "Sequential" ? keys("keras", nullptr) : keys("keras.src.models.functional", name);
  }
  if (const OperationNode* operation = Operation::nodeOf(layer)) {
    // Keras cannot run a node with computed sizes, so that gets a module which it refuses.
    const std::string_view package = operation->hasComputedSizes() ? "keras.src.ops.lamina" : "keras.src.ops";
    return keys(fmt::format("{}.{}", package, operation->kind().module), name);
  }
  if (dynamic_cast<const BuiltInLayer*>(&layer) == nullptr) return keys(nullptr, name);
  if (isHubLayer(layer)) return hubLayerKeys(name);
  if (!applicationOf(name).empty()) return keys(fmt::format("keras.src.applications.{}", applicationOf(name)), name);
  return isLaminasOwn(name) ? keys(nullptr, std::string(ownPackage) + name) : keys("keras.layers", nullptr);
}

void checkOptionsAreKnown(const Config& saved, const Config& understood, bool refusesFalse) {
  for (const auto& [key, value] : saved) {
    if (understood.contains(key) || value.isNull() || (value == false && !refusesFalse)) continue;
    std::vector<std::string> others;
    for (const Config::Entry& known : understood) {
      if (!saved.contains(known.key)) others.push_back(known.key);
    }
    fail<FormatError>("lamina does not support its option {} with the value {:.80}{}", quote(key), value.toString(),
                      didYouMean(key, others));
  }
}

void UnknownClasses::add(const Config& object) {
  const Config& config = object.at("config").config();
  auto className = object.get<std::string>("class_name");
  if (className == "TFOpLambda") className += " " + config.get<std::string>("function", "");
  if (className == "TensorFlowOpLayer")
    className += " " + config.get<Config>("node_def", {}).get<std::string>("op", "");
  if (className == "Merge") className += " with a Python function";
  layerNames_[className].push_back(config.get("name", object.get<std::string>("name", "")));
  ++count_;
}

void UnknownClasses::report() const {
  if (empty()) return;
  constexpr std::size_t mostClasses = 12;
  constexpr std::size_t mostNames = 3;
  std::string message = "the model has layers that lamina cannot run:";
  std::size_t listed = 0;
  for (const auto& [className, names] : layerNames_) {
    if (listed++ == mostClasses) {
      message += fmt::format("\n  and {} more classes", layerNames_.size() - mostClasses);
      break;
    }
    message += fmt::format("\n  {:.80}: {}", printable(className), quote(names[0]));
    for (std::size_t index = 1; index < std::min(names.size(), mostNames); ++index) {
      message += ", " + quote(names[index]);
    }
    if (names.size() > mostNames) message += fmt::format(" and {} more", names.size() - mostNames);
  }
  if (layerNames_.contains("Lambda"))
    message += "\nSuch a Lambda layer has only its function's name in the file, and no code.";
  fail<FormatError>("{}\n{}", message, howToReplace);
}

std::string UnknownClasses::explain(const std::string& name) const {
  const auto& [className, names] = *layerNames_.begin();
  const std::string subject = names[0] == name ? "it" : fmt::format("the layer {} inside it", quote(names[0]));
  return className == "Lambda" ? subject + " has only its function's name in the file, and no code"
                               : fmt::format("{} is of the class {}, which lamina lacks", subject, quote(className));
}

}  // namespace lamina::detail
