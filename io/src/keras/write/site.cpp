#include "keras/write/site.hpp"

#include "layers/operation.hpp"
#include "layers/registry.hpp"
#include "layers/vocabulary.hpp"

#include <algorithm>

namespace lamina::detail {
namespace {

const VariablePtr& variableOf(const Layer& layer, const std::string& name) {
  return *std::ranges::find(LayerAccess::state(layer).variables, name, &Variable::name);
}

}  // namespace

Site::Site(Exporter& exporter, const Layer& original, Symbols operands, CallOptions arguments, Surroundings around)
    : layer(original),
      inputs(std::move(operands)),
      options(std::move(arguments)),
      surroundings(std::move(around)),
      exporter_(&exporter) {
  // A vocabulary is long, and never needs rewriting.
  if (dynamic_cast<const BuiltInLayer*>(&layer) == nullptr || Vocabulary::of(layer) != nullptr) return;
  className = layer.className();
  config = layer.config();
}

Symbol Site::call(const Layer& fresh, const Symbols& operands, const CallOptions& arguments) const {
  Exporter::rename(fresh, exporter_->freshName(layer.name()));
  return fresh(operands, arguments);
}

Symbol Site::activate(const Symbol& x) const {
  const auto name = config.get<std::string>("activation");
  return name == "linear" ? x : call(Activation(name), {x});
}

Symbol Site::callWithWeights(const Layer& fresh, const Symbol& operand, const WeightNames& weights) const {
  const LayerPtr standIn = exporter_->part(layer, weights.begin()->second, [&] { return fresh.share(); });
  Symbol output = (*standIn)(operand, {.training = options.training});
  if (*standIn != fresh) return output;
  for (const VariablePtr& variable : LayerAccess::state(fresh).variables) {
    exporter_->addCopy({variableOf(layer, weights.at(variable->name())), variable});
  }
  return output;
}

Symbol Site::weightLike(const Symbol& x, const std::string& weight, const std::vector<int>& axes) const {
  const std::string all = std::string("abcdefgh").substr(0, x.shape().rank());
  std::string own;
  for (const int axis : axes) own += all[x.shape().resolveAxis(axis)];
  const EinsumDense product(all + "," + own + "->" + all, x.shape().slice(1));
  return callWithWeights(product, op("OnesLike", {x}), {{"kernel", weight}});
}

Symbol Site::weightAt(const Symbol& zero, const std::string& weight) const {
  const Variable& variable = *variableOf(layer, weight);
  const auto size = ConfigValue(variable.type().shape.product()).as<int>();
  const LayerPtr holder = exporter_->part(layer, weight, [&] { return Embedding(1, size).share(); });
  const bool isNew = !holder->isBuilt();
  const Symbol row = (*holder)(zero);
  if (isNew) exporter_->addCopy({variableOf(layer, weight), LayerAccess::state(*holder).variables[0]});
  LayerAccess::state(*holder).trainable = layer.isTrainable() && variable.options().trainable;
  std::vector<std::int64_t> sizes;
  std::ranges::transform(variable.type().shape, std::back_inserter(sizes), &Dim::value);
  const Symbol shaped = sizes.size() == 1 ? row : op("Reshape", {row}, {{"newshape", sizes}});
  return variable.type().dtype == DType::Float32 ? shaped
                                                 : op("Cast", {shaped}, {{"dtype", toString(variable.type().dtype)}});
}

Symbol Site::op(std::string_view name, const Symbols& operands, NamedArguments arguments) const {
  std::size_t next = 0;
  for (const Parameter& parameter : OperationKind::find(name)->parameters) {
    if (next == operands.size() || std::ranges::count(arguments, parameter.name, &NamedArgument::name) != 0) continue;
    Argument::List all;
    while (parameter.type == Parameter::Type::Tensors && next < operands.size())
      all.emplace_back(Argument::Value{next++});
    arguments.push_back({parameter.name, all.empty() ? Argument(Argument::Value{next++}) : all});
  }
  return Operation::apply({name, arguments}, operands, exporter_->freshName(layer.name())).at(0);
}

Model Site::enclose(const Symbols& operands, const std::function<Symbols(const Symbols&)>& body) const {
  Symbols inner;
  for (const Symbol& operand : operands)
    inner.push_back(exporter_->inputLike(operand.type(), LayerAccess::mask(operand), layer.name()));
  return {inner, body(inner), {.name = exporter_->freshName(layer.name())}};
}

LayerPtr Site::variant(const Config& changes) const {
  hasVariant_ = true;
  return exporter_->part(layer, ConfigValue(changes).toString(),
                         [&] { return Exporter::copyOf(*withOptions(layer, changes)); });
}

Symbols Site::callVariant(const Config& changes, const Symbols& operands, const CallOptions& arguments) const {
  return exporter_->exportCall(*variant(changes), operands, arguments, surroundings);
}

}  // namespace lamina::detail
