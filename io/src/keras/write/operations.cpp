#include "keras/write/rewrites.hpp"
#include "layers/operation.hpp"
#include "layers/sizes.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

bool isConstant(const Symbol& x) {
  return mayBeSizes(LayerAccess::placeholder(x)) && !hasUnknownSizes(LayerAccess::placeholder(x));
}

ConfigValue valueOf(const Tensor& constant) {
  const bool isReal = constant.dtype() == DType::Float32;
  const ConfigValue numbers = isReal ? ConfigValue(constant.toVector())
                                     : ConfigValue(ops::cast(constant, DType::Int64).toVector<std::int64_t>());
  return constant.rank() == 0 ? numbers.list()[0] : numbers;
}

/// Keras' ops take no sizes that are computed, so those that are known already become constants.
Config withConstants(const Site& site, const Config& parameters) {
  if (std::ranges::all_of(site.inputs, isConstant)) return parameters;  // it will be a constant itself
  ConfigValue::List inputs;
  for (const Symbol& input : site.inputs) {
    inputs.push_back(isConstant(input) ? valueOf(LayerAccess::placeholder(input))
                                       : Operation::placeholder(inputs.size()));
  }
  return Operation::filled(parameters, inputs).config();
}

/// One unknown size can be left to -1. A second can be the batch's, if the Reshape layer would keep that.
StandIn reshapeBySizes(const Site& site, Config parameters) {
  Tensors placeholders;
  for (const Symbol& input : site.inputs) placeholders.push_back(LayerAccess::placeholder(input));
  const Shape computed = OperationCall(parameters, placeholders).sizes("newshape");
  if (computed.isKnown()) return std::nullopt;
  Shape target;
  for (const Dim size : computed) target.append(size.valueOr(-1));
  if (std::ranges::count(target, Dim(-1)) == 1) {
    parameters.set("newshape", target);
    return site.opOnInputs("Reshape", parameters);
  }
  if (std::ranges::count(target.slice(1), Dim(-1)) > 1 || !site.surroundings.keepsBatch()) return std::nullopt;
  return Symbols{site.call(Reshape(target.slice(1)), {site.x()})};
}

/// Keras cannot read an ellipsis from an .h5 file.
std::optional<ConfigValue::List> withoutEllipsis(const ConfigValue& key, int rank) {
  ConfigValue::List parts = key.isList() ? key.list() : ConfigValue::List(1, key);
  const auto dots = std::ranges::find_if(parts, [](const ConfigValue& part) {
    return part.isConfig() && part.config().get<ConfigValue>("class_name", {}) == "__ellipsis__";
  });
  if (dots == parts.end()) return std::nullopt;
  const std::ptrdiff_t named = std::ssize(parts) - std::ranges::count(parts, ConfigValue()) - 1;
  const Config whole{{"class_name", "__slice__"}, {"config", Config{{"start", {}}, {"stop", {}}, {"step", {}}}}};
  parts.insert(parts.erase(dots), rank - named, whole);
  return parts;
}

Symbols sumOfAll(const Site& site, const ConfigValue::List& terms) {
  Symbols total = site.opOnInputs("Copy", {{"x", terms.at(0)}});
  for (std::size_t index = 1; index < terms.size(); ++index) {
    total = site.opOnInputs("Add", {{"x1", Operation::placeholder(site.inputs.size())}, {"x2", terms[index]}}, total);
  }
  return total;
}

Symbols resizeAsFloats(const Site& site, Config parameters) {
  if (site.x().dtype() == DType::Float32 || parameters.get<ConfigValue>("interpolation", {}) == "nearest") {
    return site.opOnInputs("Resize", parameters);
  }
  parameters.set("images", Operation::placeholder(site.inputs.size()));
  return site.opOnInputs("Resize", parameters, {site.op("Cast", {site.x()}, {{"dtype", "float32"}})});
}

}  // namespace

StandIn rewriteOperation(Site& site) {
  const auto* operation = dynamic_cast<const Operation*>(&site.layer);
  if (operation == nullptr) return std::nullopt;
  const std::string_view name = operation->kind().className;
  Config parameters = withConstants(site, operation->parameters());
  if (const auto key =
          name == "GetItem" ? withoutEllipsis(parameters.at("key"), site.x().shape().rank()) : std::nullopt) {
    parameters.set("key", *key);
    return site.opOnInputs(name, parameters);
  }
  if (name == "SquaredDifference") return Symbols{site.op("Square", site.opOnInputs("Subtract", parameters))};
  if (name == "ResizeImages") return resizeAsFloats(site, parameters);
  if (name == "AddN" && Operation::inputOf(parameters.at("xs").list().at(0)))
    return sumOfAll(site, parameters.at("xs").list());
  if (StandIn outputs = name == "Reshape" ? reshapeBySizes(site, parameters) : std::nullopt) return outputs;
  const bool isUnchanged =
      std::ranges::none_of(site.inputs, isConstant) || std::ranges::all_of(site.inputs, isConstant);
  return isUnchanged ? std::nullopt : StandIn(site.opOnInputs(name, parameters));
}

}  // namespace lamina::detail
