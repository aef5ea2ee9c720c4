// Functions and op nodes, as the op nodes that Keras has.
#include "core/fail.hpp"
#include "import/python/python_lambda.hpp"
#include "import/tensorflow/traced_layer.hpp"
#include "keras/write/rewrites.hpp"
#include "keras/write/run_time_sizes.hpp"
#include "layers/operation.hpp"
#include "layers/sizes.hpp"
#include "layers/translation.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

class FunctionExporter {
 public:
  FunctionExporter(const Site& site, const Symbols& inputs)
      : site_(&site), inputs_(inputs), writer_(site.exporter(), site.layer.name(), inputs) {}

  /// Nothing if it can stay as it is.
  StandIn exportNode(const OperationNode& node) {
    isWholeCall_ = true;
    const std::optional<Argument::List> results = rewritten(node);
    return results ? StandIn(asOwnSymbols(*results)) : std::nullopt;
  }

  Symbols exportFunction(const Function& function) {
    Argument::List values;
    for (const Symbol& input : inputs_) values.push_back(writer_.adopt(input));
    const auto valueAt = [&](std::size_t index) { return values[index]; };
    for (const OperationNode& original : function.nodes()) {
      const OperationNode node = original.mapValues(valueAt);
      const std::optional<Argument::List> results = rewritten(node);
      std::ranges::copy(results ? *results : writer_.write(node), std::back_inserter(values));
    }
    return asOwnSymbols(*Argument(function.outputs()).mapValues(valueAt).as<Argument::List>());
  }

 private:
  using Result = std::optional<Argument>;
  using Rewrite = Result (FunctionExporter::*)(const OperationNode&);

  std::optional<Argument::List> rewritten(const OperationNode& original) {
    static const std::map<std::string_view, Rewrite> rewrites{
        {"GetItem", &FunctionExporter::getItem},         {"Reshape", &FunctionExporter::reshape},
        {"BroadcastTo", &FunctionExporter::broadcastTo}, {"SquaredDifference", &FunctionExporter::squaredDifference},
        {"AddN", &FunctionExporter::sumOfAll},           {"ResizeImages", &FunctionExporter::resizeAsFloats},
        {"Add", &FunctionExporter::addAcross},
    };
    const std::optional<OperationNode> simpler = withConstantSizes(original);
    const OperationNode& node = simpler ? *simpler : original;
    const auto rewrite = rewrites.find(node.kind().className);
    if (const Result result = rewrite != rewrites.end() ? (this->*rewrite->second)(node) : std::nullopt) {
      return Argument::List(1, *result);
    }
    return simpler ? std::optional(writer_.write(node)) : std::nullopt;
  }

  /// Keras' ops take no sizes that are computed, so those that are known already become constants. Nothing if it has
  /// none, or only those, which makes it such a constant itself.
  std::optional<OperationNode> withConstantSizes(const OperationNode& node) const {
    const auto placeholder = [this](std::size_t index) { return writer_.placeholderOf(Argument::Value{index}); };
    const auto isKnown = [&](std::size_t index) {
      return placeholder(index).hasValues() && knownSizesIn(placeholder(index));
    };
    const std::vector<std::size_t> values = node.valueIndices();
    if (std::ranges::none_of(values, isKnown) || std::ranges::all_of(values, isKnown)) return std::nullopt;
    return node.mapValues([&](std::size_t index) {
      return isKnown(index) ? Argument::spelledOut(placeholder(index)) : Argument::Value{index};
    });
  }

  bool writesRunTimeSizes() const { return !site_->exporter().isAsFirstRelease(); }

  /// Keras cannot read an ellipsis from an .h5 file, nor take a slice that is not in a list.
  Result getItem(const OperationNode& node) {
    if (Result size = writesRunTimeSizes() ? sizeAsSum(writer_, node) : std::nullopt) return size;
    const Argument& key = node["key"];
    Argument::List parts = key.as<Argument::List>() != nullptr ? *key.as<Argument::List>() : Argument::List(1, key);
    const auto dots = std::ranges::find_if(parts, &Argument::as<Argument::Ellipsis>);
    if (dots == parts.end() && key.as<Argument::Slice>() == nullptr) return std::nullopt;
    const std::ptrdiff_t named = std::ssize(parts) - std::ranges::count_if(parts, &Argument::isNone) - 1;
    if (dots != parts.end())
      parts.insert(parts.erase(dots), writer_.placeholderOf(node["x"]).rank() - named, Argument::slice());
    return writer_.op("GetItem", {{"x", node["x"]}, {"key", parts}});
  }

  /// One unknown size can be left to -1. A second can be the batch's, if the Reshape layer would keep that.
  Result reshape(const OperationNode& node) {
    const Argument& sizes = node["newshape"];
    if (sizes.isConstant()) return std::nullopt;
    const auto* items = sizes.as<Argument::List>();
    std::vector<std::int64_t> target;
    for (const Argument& item : items != nullptr ? *items : Argument::List(1, sizes)) {
      for (const Dim size : asSizes(writer_.placeholderOf(item.isNone() ? -1 : item)))
        target.push_back(size.valueOr(-1));
    }
    if (std::ranges::count(target, -1) <= 1) return writer_.op("Reshape", {{"x", node["x"]}, {"newshape", target}});
    Shape rest;
    for (const std::int64_t size : std::span(target).subspan(1)) rest.append(size);
    const auto keepsBatch = [&] {
      return isWholeCall_ ? site_->surroundings.keepsBatch() : isBatchSizeOf(writer_, items->front(), node["x"]);
    };
    if (std::ranges::count(rest, Dim(-1)) == 1 && !node["x"].isConstant() && keepsBatch()) {
      return writer_.call(Reshape(rest), node["x"]);
    }
    return writesRunTimeSizes() ? reshapeByIndices(writer_, node) : std::nullopt;
  }

  Result broadcastTo(const OperationNode& node) {
    return writesRunTimeSizes() ? broadcastByProducts(writer_, node) : std::nullopt;
  }

  /// On TensorFlow, Keras takes a second term with one long axis for a bias, and adds it along the first term's last
  /// axis or its second, whichever is that long. It subtracts without such guesses.
  Result addAcross(const OperationNode& node) {
    const Tensor second = writer_.placeholderOf(node["x2"]);
    const Shape left = writer_.placeholderOf(node["x1"]).shape();
    const Shape& right = second.shape();
    const auto isLong = [](Dim size) { return size.valueOr(1) > 1; };
    if (site_->exporter().isAsFirstRelease() || left.rank() < 2 || left == right || right.product() == 1 ||
        std::ranges::count_if(right, isLong) > 1 || second.dtype() == DType::Bool ||
        (isLong(right.back()) && right.back() == left.back() && right.rank() <= left.rank())) {
      return std::nullopt;
    }
    return writer_.binary("Subtract", node["x1"], writer_.op("Negative", {{"x", node["x2"]}}));
  }

  Result squaredDifference(const OperationNode& node) {
    return writer_.op("Square", {{"x", writer_.op("Subtract", node.named())}});
  }

  Result sumOfAll(const OperationNode& node) {
    Result total;
    for (const Argument& term : *node["xs"].as<Argument::List>()) {
      total = total ? writer_.binary("Add", *total, term) : writer_.op("Copy", {{"x", term}});
    }
    return total;
  }

  Result resizeAsFloats(const OperationNode& node) {
    NamedArguments arguments = node.named();
    Argument& images = arguments[0].value;
    if (writer_.placeholderOf(images).dtype() != DType::Float32 && node["interpolation"].toConfig() != "nearest") {
      images = writer_.op("Cast", {{"x", images}, {"dtype", "float32"}});
    }
    return writer_.op("Resize", arguments);
  }

  /// Each result as the output of a node of its own, which can take the original's name.
  Symbols asOwnSymbols(const Argument::List& results) {
    Symbols symbols;
    for (const Argument& result : results) {
      const bool isOwn = !result.isConstant() && std::ranges::count(inputs_, writer_.symbolOf(result)) == 0 &&
                         std::ranges::count(symbols, writer_.symbolOf(result)) == 0;
      symbols.push_back(writer_.symbolOf(isOwn ? result : copyOf(result)));
    }
    return symbols;
  }

  Argument copyOf(const Argument& x) {
    const Argument anyInput = Argument::Value{0};
    const Argument flag = writer_.op("Any", {{"x", writer_.op("ZerosLike", {{"x", anyInput}, {"dtype", "bool"}})}});
    return writer_.op("Where", {{"condition", flag}, {"x1", x}, {"x2", x}});
  }

  const Site* site_;
  Symbols inputs_;
  NodeWriter writer_;
  bool isWholeCall_ = false;
};

Symbols exportOps(const Site& site, const std::function<Tensors(const Tensors&)>& function, const Symbols& inputs) {
  std::vector<TensorType> types;
  std::ranges::transform(inputs, std::back_inserter(types), &Symbol::type);
  return FunctionExporter(site, inputs).exportFunction(translateToFunction(function, types));
}

/// Whether the call gives that input a mask.
bool isGivenMask(const Site& site, std::size_t input) {
  return namedMasks(site.options, site.inputs.size())[input] ||
         (!site.options.quirks.dropsMasks && LayerAccess::mask(site.inputs[input]));
}

/// That mask as a tensor of the graph. Throws ValueError if it cannot be had.
Symbol givenMask(const Site& site, std::size_t input) {
  site.exporter().noteMaskRewrite();
  std::optional<Symbol> mask = namedMasks(site.options, site.inputs.size())[input];
  if (!mask) mask = maskOf(site, site.inputs[input]);
  if (!mask) throw ValueError("its mask does not cover all the axes but the last");
  return *mask;
}

/// One that op nodes cannot stand for keeps its code.
StandIn exportPythonLambda(const Site& site, const PythonLambda& lambda) try {
  if (lambda.takesTraining()) return std::nullopt;
  Symbols operands = site.inputs;
  Masks masks(site.inputs.size());
  for (std::size_t index = 0; index < masks.size() && lambda.usesMasks(); ++index) {
    if (isGivenMask(site, index))
      masks[index] = LayerAccess::placeholder(operands.emplace_back(givenMask(site, index)));
  }
  Symbols outputs = exportOps(site, lambda.functionFor(masks, false), operands);
  const Symbols outputMasks =
      lambda.usesMasks() ? exportOps(site, lambda.functionFor(masks, false, true), operands) : Symbols();
  for (std::size_t index = 0; index < std::min(outputs.size(), outputMasks.size()); ++index) {
    outputs[index] = withMask(site, outputs[index], outputMasks[index]);
  }
  return outputs;
} catch (const Error&) {
  return std::nullopt;
}

/// Likewise for a trace, whose weights come from layers that hold nothing else.
StandIn exportTraced(const Site& site, const tf::TracedLayer& layer) try {
  if (layer.isStateful()) return std::nullopt;
  Tensors inputs;
  Masks masks;
  for (const Symbol& input : site.inputs) {
    inputs.push_back(LayerAccess::placeholder(input));
    masks.push_back(isGivenMask(site, masks.size()) ? Mask(Tensor()) : Mask());
  }
  const tf::Traces::Variant& variant = layer.variantFor(inputs, masks);
  Symbols operands = site.inputs;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (variant.inputs[index].isMasked) operands.push_back(givenMask(site, index));
  }
  std::vector<TensorType> types;
  std::ranges::transform(operands, std::back_inserter(types), &Symbol::type);
  std::ranges::transform(layer.traces().weights, std::back_inserter(types), &tf::Traces::Weight::type);
  const Function function = translateToFunction(layer.functionOf(variant), types);

  const Symbol zero =
      site.op("Cast", {site.op("Any", {site.op("ZerosLike", {site.x()}, {{"dtype", "bool"}})})}, {{"dtype", "int32"}});
  for (const tf::Traces::Weight& weight : layer.traces().weights) operands.push_back(site.weightAt(zero, weight.name));
  Symbols outputs = FunctionExporter(site, operands).exportFunction(function);
  if (layer.traces().outputMask)
    outputs[0] = withMask(site, outputs[0], exportOps(site, layer.maskFunction(), site.inputs).at(0));
  if (layer.traces().passesMask && masks[0]) outputs[0] = withMask(site, outputs[0], givenMask(site, 0));
  return outputs;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

StandIn rewriteOperation(Site& site) {
  if (const OperationNode* node = Operation::nodeOf(site.layer))
    return FunctionExporter(site, site.inputs).exportNode(*node);
  if (const auto* python = dynamic_cast<const PythonLambda*>(&site.layer)) return exportPythonLambda(site, *python);
  if (const auto* traced = dynamic_cast<const tf::TracedLayer*>(&site.layer)) return exportTraced(site, *traced);
  const auto* lambda = dynamic_cast<const Lambda*>(&site.layer);
  if (lambda == nullptr) return std::nullopt;
  try {
    return exportOps(site, lambda->function(), site.inputs);
  } catch (const Error& error) {
    site.exporter().noteObstacle(fmt::format("{} cannot be saved as op nodes: {}", label(site.layer), error.what()));
    return std::nullopt;
  }
}

}  // namespace lamina::detail
