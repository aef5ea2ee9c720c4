#include "layers/argument.hpp"

#include "core/fail.hpp"
#include "layers/tensor_config.hpp"

namespace lamina::detail {
namespace {

Argument fromNumbers(const ConfigValue& numbers) {
  if (numbers.isBool()) return numbers.as<bool>();
  if (numbers.isInteger()) return numbers.as<std::int64_t>();
  if (numbers.isNumber()) return numbers.as<double>();
  Argument::List items;
  for (const ConfigValue& item : numbers.list()) items.push_back(fromNumbers(item));
  return items;
}

Config taggedAs(std::string_view tag, Config content) { return {{"class_name", tag}, {"config", std::move(content)}}; }

}  // namespace

Argument Argument::slice(Argument start, Argument stop, Argument step) {
  return Slice{{std::move(start), std::move(stop), std::move(step)}};
}

Argument Argument::spelledOut(const Tensor& constant) { return fromNumbers(configFromTensor(constant)); }

Argument Argument::simplest(const Tensor& constant) {
  return constant.rank() == 0 && constant.dtype() != DType::Int64 ? spelledOut(constant) : constant;
}

void Argument::addValueIndices(std::vector<std::size_t>& found) const {
  if (const auto* value = as<Value>()) found.push_back(value->index);
  const List* items = as<Slice>() != nullptr ? &as<Slice>()->bounds : as<List>();
  if (items == nullptr) return;
  for (const Argument& item : *items) item.addValueIndices(found);
}

std::vector<std::size_t> Argument::valueIndices() const {
  std::vector<std::size_t> found;
  addValueIndices(found);
  return found;
}

Argument Argument::map(const std::function<Argument(const Argument&)>& change) const {
  const auto mapAll = [&](const List& items) {
    List changed;
    for (const Argument& item : items) changed.push_back(item.map(change));
    return changed;
  };
  if (const auto* items = as<List>()) return mapAll(*items);
  if (const auto* range = as<Slice>()) return Slice{mapAll(range->bounds)};
  return change(*this);
}

Argument Argument::mapValues(const std::function<Argument(std::size_t index)>& change) const {
  return map(
      [&](const Argument& leaf) { return leaf.as<Value>() != nullptr ? change(leaf.as<Value>()->index) : leaf; });
}

Tensor Argument::toTensor(const Tensors& values) const {
  if (const auto* value = as<Value>()) return values.at(value->index);
  if (const auto* constant = as<Tensor>()) return *constant;
  if (!isConstant()) throw ValueError("expected one tensor, but got a list of them");
  return tensorFromConfig(toConfig());
}

ConfigValue Argument::toConfig(const ConfigValue::List& values) const {
  const auto convert = [&]<class Content>(const Content& content) -> ConfigValue {
    if constexpr (std::same_as<Content, std::monostate>) {
      return {};
    } else if constexpr (std::same_as<Content, Value>) {
      return values.at(content.index);
    } else if constexpr (std::same_as<Content, Tensor>) {
      return taggedAs("__numpy__", {{"value", configFromTensor(content)}, {"dtype", toString(content.dtype())}});
    } else if constexpr (std::same_as<Content, Ellipsis>) {
      return taggedAs("__ellipsis__", {});
    } else if constexpr (std::same_as<Content, Slice>) {
      const ConfigValue::List bounds = Argument(content.bounds).toConfig(values).list();
      return taggedAs("__slice__", {{"start", bounds.at(0)}, {"stop", bounds.at(1)}, {"step", bounds.at(2)}});
    } else if constexpr (std::same_as<Content, List>) {
      ConfigValue::List items;
      for (const Argument& item : content) items.push_back(item.toConfig(values));
      return items;
    } else {
      return content;
    }
  };
  return std::visit(convert, content_);
}

}  // namespace lamina::detail
