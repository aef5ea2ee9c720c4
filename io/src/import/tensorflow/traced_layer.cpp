#include "import/tensorflow/traced_layer.hpp"

#include "import/tensorflow/machine.hpp"
#include "keras/dialects/layer_classes.hpp"
#include "layers/evaluation.hpp"
#include "layers/registry.hpp"
#include "layers/step_budget.hpp"
#include "layers/tensor_config.hpp"

namespace lamina::detail::tf {
namespace {

/// The `arguments` are followed by a handle to each of the `weights`.
std::pair<Tensors, Machine> follow(const Function& function, Values arguments, const Tensors& weights,
                                   const Tensor& anchor) {
  const StepBudget budget;
  Machine machine(weights, anchor);
  for (std::size_t index = 0; index < weights.size(); ++index) arguments.emplace_back(VariableHandle{index});
  Tensors outputs;
  for (const Value& result : machine.call(function, arguments)) outputs.push_back(machine.tensorOf(result));
  return {std::move(outputs), std::move(machine)};
}

/// How well a trace suits a call: 0 if it cannot run it.
int fitnessOf(const Traces::Variant& variant, const Tensors& inputs, const Masks& masks) {
  if (variant.inputs.size() != inputs.size()) return 0;
  int fitness = 1;
  for (std::size_t index = 0; const Traces::Input& traced : variant.inputs) {
    const bool isMasked = index < masks.size() && masks[index].has_value();
    const Tensor& x = inputs[index++];
    if ((traced.shape && !traced.shape->isCompatibleWith(x.shape())) || (traced.isMasked && !isMasked)) return 0;
    fitness += (traced.isMasked ? 2 : 0) + (nearestDType(traced.type) == x.dtype() ? 1 : 0);
  }
  return fitness;
}

}  // namespace

Traces Traces::fromConfig(const Config& config) {
  Traces traces{.isTraining = config.get("training", false), .passesMask = config.get("supports_masking", false)};
  for (const Config& weight : config.get<std::vector<Config>>("weights")) {
    traces.weights.push_back({weight.get<std::string>("name"),
                              weight.get<std::vector<std::string>>("path"),
                              {weight.get<Shape>("shape"), nearestDType(weight.get<std::string>("dtype"))},
                              weight.get<bool>("trainable")});
  }
  for (const ConfigValue& item : config.at("variants").list()) {
    std::vector<Input> inputs;
    for (const Config& input : item.config().get<std::vector<Config>>("inputs"))
      inputs.push_back(
          {input.get<std::optional<Shape>>("shape"), input.get<std::string>("dtype"), input.get<bool>("masked")});
    traces.variants.push_back({inputs, Function::fromConfig(item.config().at("function").config())});
  }
  if (const ConfigValue* mask = config.find("output_mask")) traces.outputMask = Function::fromConfig(mask->config());
  return traces;
}

Config Traces::toConfig() const {
  ConfigValue::List savedWeights;
  for (const auto& [name, path, type, isTrainable] : weights) {
    savedWeights.emplace_back(Config{{"name", name},
                                     {"path", path},
                                     {"shape", type.shape},
                                     {"dtype", toString(type.dtype)},
                                     {"trainable", isTrainable}});
  }
  ConfigValue::List savedVariants;
  for (const Variant& variant : variants) {
    ConfigValue::List inputs;
    for (const auto& [shape, type, isMasked] : variant.inputs)
      inputs.emplace_back(Config{{"shape", shape}, {"dtype", type}, {"masked", isMasked}});
    savedVariants.emplace_back(Config{{"inputs", inputs}, {"function", variant.function.toConfig()}});
  }
  Config config{{"training", isTraining},
                {"supports_masking", passesMask},
                {"weights", savedWeights},
                {"variants", savedVariants}};
  if (outputMask) config.set("output_mask", outputMask->toConfig());
  return config;
}

Config tracedObject(const std::string& className, const std::string& name, bool trainable, const Traces& traces) {
  const bool isTaken = isBuiltInClass(className) || isModelClass({{"class_name", className}}) ||
                       className == "Lambda" || className == "InputLayer";
  return {{"class_name", (isTaken ? "Traced" : "") + className},
          {"config", Config{{"name", name}, {"trainable", trainable}, {std::string(Traces::key), traces.toConfig()}}},
          {"name", name}};
}

LayerPtr TracedLayer::read(const Config& object) {
  const Config& config = object.at("config").config();
  return config.contains(Traces::key) ? TracedLayer(object.get<std::string>("class_name"), config).share() : nullptr;
}

TracedLayer::TracedLayer(std::string className, const Config& config)
    : LayerOf(config.get<std::string>("name", ""), config.get("trainable", true)),
      className_(std::move(className)),
      traces_(std::make_shared<const Traces>(Traces::fromConfig(config.at(Traces::key).config()))) {
  if (traces_->variants.empty()) throw FormatError("it has no trace");
  if (traces_->outputMask) checkOpsAreKnown(*traces_->outputMask);
  for (const auto& [inputs, function] : traces_->variants) {
    checkOpsAreKnown(function);
    for (const Node& node : function.nodes) {
      if (!node.assigns()) continue;
      for (const Edge edge :
           std::span(node.inputs)
               .first(node.bodies.empty() ? std::min<std::size_t>(node.inputs.size(), 1) : node.inputs.size())) {
        const std::size_t weight = edge.output - 2 * inputs.size();
        if (edge.node == 0 && weight < traces_->weights.size() && !traces_->weights[weight].isTrainable)
          states_.insert(weight);
      }
    }
  }
}

const Traces::Variant& TracedLayer::variantFor(const Tensors& inputs, const Masks& masks) const {
  const auto fitness = [&](const Traces::Variant& variant) { return fitnessOf(variant, inputs, masks); };
  const Traces::Variant& best = *std::ranges::max_element(traces_->variants, {}, fitness);
  if (fitness(best) > 0 && !inputs.empty()) return best;
  std::vector<std::string> traced;
  for (const auto& [shape, type, isMasked] : best.inputs)
    traced.push_back((shape ? shape->toString() : "any shape") + (isMasked ? " with a mask" : ""));
  fail<ShapeError>("it was traced for {}, but got {}", fmt::join(traced, " and "),
                   fmt::join(shapesOf(inputs), " and "));
}

std::function<Tensors(const Tensors&)> TracedLayer::functionOf(const Traces::Variant& variant) const {
  return [this, &variant](const Tensors& operands) {
    auto next = operands.begin();
    Values arguments;
    for (const Traces::Input& input : variant.inputs) {
      const DType dtype = nearestDType(input.type);
      arguments.emplace_back(next->dtype() == dtype ? *next : ops::cast(*next, dtype));
      ++next;
    }
    for (const Traces::Input& input : variant.inputs) arguments.push_back(input.isMasked ? *next++ : Value());
    const auto traced = std::ranges::find_if_not(operands, &Tensor::hasValues);
    auto [outputs, machine] =
        follow(variant.function, arguments, {next, operands.end()}, traced != operands.end() ? *traced : operands[0]);
    for (const std::size_t state : states_) outputs.push_back(machine.variables[state]);
    return outputs;
  };
}

std::function<Tensors(const Tensors&)> TracedLayer::maskFunction() const {
  return [this](const Tensors& inputs) {
    return follow(traces_->outputMask.value(), Values(1, inputs[0]), {}, inputs[0]).first;
  };
}

void TracedLayer::build(const Shapes& /*inputs*/, Builder& builder) const {
  for (const auto& [name, path, type, isTrainable] : traces_->weights) {
    const bool isMatrix = type.shape.rank() >= 2 && type.dtype == DType::Float32;
    builder.addWeight(name, type.shape, {isMatrix ? "glorot_uniform" : "ones", type.dtype, isTrainable});
  }
}

Tensors TracedLayer::forward(const Tensors& inputs, Context& context) const {
  const Traces::Variant& variant = variantFor(inputs, context.masks());
  Tensors operands = inputs;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (variant.inputs[index].isMasked) operands.push_back(context.mask(index).value());
  }
  const std::size_t firstWeight = operands.size();
  for (const Traces::Weight& weight : traces_->weights) operands.push_back(context.weight(weight.name));
  if (!isStateful()) return callOnAnySizes(functionOf(variant), operands);

  // Carried states start at zero, so one more says whether the saved ones have been replaced yet.
  Evaluation& evaluation = Evaluation::of(context);
  Tensors zeros;
  for (const std::size_t state : states_) zeros.push_back(evaluation.zeros(operands[firstWeight + state].shape()));
  zeros.push_back(evaluation.zeros({1}));
  Tensors& carried = evaluation.states.of(this, zeros);
  for (std::size_t place = 0; const std::size_t state : states_) {
    Tensor& value = operands[firstWeight + state];
    value = ops::where(ops::reshape(carried.back(), {}), ops::cast(carried[place++], value.dtype()), value);
  }
  Tensors outputs = callOnAnySizes(functionOf(variant), operands);
  for (std::size_t place = states_.size(); place-- > 0; outputs.pop_back())
    carried[place] = ops::cast(outputs.back(), DType::Float32);
  carried.back() = ops::maximum(carried.back(), 1.0F);
  return outputs;
}

Masks TracedLayer::computeMask(const Tensors& inputs, const Masks& masks) const {
  if (!traces_->outputMask) return traces_->passesMask ? masks : Masks();
  Masks own;
  for (const Tensor& mask : callOnAnySizes(maskFunction(), inputs)) own.emplace_back(ops::cast(mask, DType::Bool));
  return own;
}

std::string TracedLayer::formulaFor(const Tensors& inputs, const Masks& masks) const {
  std::size_t count = 0;
  variantFor(inputs, masks).function.forEachNode([&](const Node& node) { count += node.value ? 0 : 1; });
  return fmt::format("a trace of {}, fixed to training={}", countOf(count, "op"),
                     traces_->isTraining ? "True" : "False");
}

}  // namespace lamina::detail::tf
