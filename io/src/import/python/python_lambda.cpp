#include "import/python/python_lambda.hpp"

#include <lamina/core/ops/elementwise.hpp>

#include "core/tensor_access.hpp"
#include "import/python/interpreter.hpp"
#include "import/python/saved_function.hpp"
#include "keras/dialects/canonical.hpp"
#include "keras/dialects/saved_call.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

using python::Object;
using python::Objects;

/// Under this key the options keep what the rest of the file, and its reader, said of the function.
constexpr const char* settingKey = "lamina_setting";

/// Only Keras 3 tells a list of one input from that input.
bool isCalledOnList(const Config& object) {
  bool takesList = false;
  for (const ConfigValue& node : object.get<ConfigValue::List>("inbound_nodes", {})) {
    const SavedCall call = readCall(node);
    const ConfigValue inputs = call.args.empty() ? call.kwargs.get<ConfigValue>("inputs", {}) : call.args[0];
    const ConfigValue* items = inputs.isList() ? &inputs : tupleItems(inputs);
    const auto isNest = [](const ConfigValue& item) { return !asReference(item) && !referencesIn(item).empty(); };
    if (items != nullptr ? std::ranges::any_of(items->list(), isNest) : isNest(inputs)) {
      throw FormatError("lamina evaluates a Lambda only on a tensor or a plain list of them");
    }
    takesList = takesList || (call.isFromKeras3 && items != nullptr);
  }
  return takesList;
}

bool hasParameter(const python::Code& code, std::string_view name) {
  return std::ranges::count(std::span(code.variables).first(code.positionals + code.keywordsOnly), name) != 0;
}

Tensors withMasksAfter(Tensors inputs, const Masks& masks) {
  for (const Mask& mask : masks) {
    if (mask) inputs.push_back(*mask);
  }
  return inputs;
}

std::vector<bool> whichAreThere(const Masks& masks) {
  std::vector<bool> present;
  for (const Mask& mask : masks) present.push_back(mask.has_value());
  return present;
}

}  // namespace

LayerPtr PythonLambda::read(const Config& object, const Dialect& dialect, const Config& definitions) {
  const Config& saved = object.at("config").config();
  const bool hasMask = !saved.get<ConfigValue>("mask", {}).isNull();
  if (!python::holdsCode(saved, "function") || (hasMask && !python::holdsCode(saved, "mask"))) return nullptr;
  Config options;
  for (const std::string_view key : {"function", "function_type", "mask", "mask_type", "arguments"}) {
    if (const ConfigValue* value = saved.find(key)) options.set(key, *value);
  }
  Config setting = saved.get(settingKey, Config{{"before_keras3", dialect.generation() < 3},
                                                {"standalone", dialect.isStandalone()},
                                                {"tensorflow1", dialect.isStandalone() && dialect.isBefore({2, 3, 0})},
                                                {"takes_list", isCalledOnList(object)}});
  auto defined = setting.get<Config>("definitions", {});
  for (const auto& [name, value] : definitions) defined.set(name, value);
  setting.set("definitions", defined);
  options.set(settingKey, setting);
  return PythonLambda(options, saved.get<std::string>("name", ""), saved.get("trainable", true)).share();
}

PythonLambda::PythonLambda(Config options, std::string name, bool trainable)
    : LayerOf(std::move(name), trainable),
      options_(std::move(options)),
      hasMaskFunction_(python::holdsCode(options_, "mask")) {
  python::Heap heap;
  const python::Code& code = *python::readFunction(options_.at("function"), heap).code;
  takesTraining_ = hasParameter(code, "training");
  takesMask_ = hasParameter(code, "mask");
}

PythonLambda::Results PythonLambda::evaluate(const Tensors& operands, const std::vector<bool>& isMasked, bool training,
                                             bool givesMasks) const {
  const Config& setting = options_.at(settingKey).config();
  python::Heap heap;
  python::Library library(
      heap, {setting.get("before_keras3", false), setting.get("standalone", false), setting.get("tensorflow1", false)},
      python::readDict(setting.get<Config>("definitions", {}), heap));

  const bool takesList = isMasked.size() > 1 || setting.get("takes_list", false);
  Objects inputs;
  Objects masks;
  for (std::size_t nextMask = isMasked.size(); const bool hasMask : isMasked) {
    const std::string place = takesList ? fmt::format("[{}]", inputs.size()) : "";
    inputs.push_back(heap.array(operands.at(inputs.size()), 'x' + place));
    masks.push_back(hasMask ? heap.array(operands.at(nextMask++), "mask" + place) : Object());
  }
  const auto packed = [&](const Objects& all) { return takesList ? heap.list(all) : all.at(0); };
  // Keras 2 gives no list of masks unless one of them is there.
  const Object mask =
      operands.size() == inputs.size() && setting.get("before_keras3", false) ? Object() : packed(masks);

  python::CallArguments call{{packed(inputs)}};
  if (givesMasks) {
    call.positional.push_back(mask);
  } else {
    call.keywords = python::readDict(options_.get<Config>("arguments", {}), heap);
    if (takesMask_) call.keywords["mask"] = mask;
    if (takesTraining_) call.keywords["training"] = training;
  }
  const Object result =
      python::evaluate(python::readFunction(options_.at(givesMasks ? "mask" : "function"), heap), call, library);

  const auto* several = result.as<python::Sequence>();
  Results results{{}, result.describe()};
  for (const Object& output :
       several != nullptr && several->kind != python::Sequence::Kind::Sizes ? several->items : Objects{result}) {
    if (!givesMasks || !output.isNone()) results.tensors.push_back(heap.toTensor(output));
  }
  if (givesMasks && several != nullptr && !results.tensors.empty() && results.tensors.size() != several->items.size()) {
    throw ValueError("lamina needs a mask for all of its outputs or for none");
  }
  return results;
}

std::function<Tensors(const Tensors&)> PythonLambda::functionFor(const Masks& masks, bool training,
                                                                 bool givesMasks) const {
  return [=, this, isMasked = whichAreThere(masks)](const Tensors& operands) {
    return givesMasks && !hasMaskFunction_ ? Tensors() : evaluate(operands, isMasked, training, givesMasks).tensors;
  };
}

Tensors PythonLambda::forward(const Tensors& inputs, Context& context) const {
  const Masks masks = takesMask_ ? context.masks() : Masks(inputs.size());
  return callOnAnySizes(functionFor(masks, context.training()), withMasksAfter(inputs, masks));
}

Masks PythonLambda::computeMask(const Tensors& inputs, const Masks& masks) const {
  const Tensors found = callOnAnySizes(functionFor(masks, false, true), withMasksAfter(inputs, masks));
  Masks outputs;
  for (const Tensor& mask : found) outputs.emplace_back(ops::cast(mask, DType::Bool));
  return outputs;
}

std::string PythonLambda::formulaFor(const Tensors& inputs, const Masks& masks) const {
  Masks own = masks;
  own.resize(inputs.size());
  Tensors operands = withMasksAfter(inputs, own);
  const auto written = [&] { return evaluate(operands, whichAreThere(own), false, false).formula; };
  try {
    return written();
  } catch (const ShapeError&) {
    constexpr int sample = 96;
    for (Tensor& operand : operands) {
      Shape shape;
      for (const Dim size : operand.shape()) shape.append(size.valueOr(sample));
      operand = TensorAccess::abstract({shape, operand.dtype()});
    }
    return fmt::format("{}, where each None is {}", written(), sample);
  }
}

}  // namespace lamina::detail
