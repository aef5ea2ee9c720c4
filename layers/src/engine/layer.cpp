// A layer on its own: its name, its weights, and running it.
#include <lamina/layers/layer.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "layers/ambience.hpp"
#include "layers/naming.hpp"

#include <algorithm>
#include <functional>

namespace lamina {

using namespace detail;

namespace {

template <class Entries, class Name>
const auto& findWeight(const Entries& entries, std::string_view name, Name nameOf) {
  const auto found = std::ranges::find(entries, name, nameOf);
  if (found == entries.end()) {
    std::vector<std::string> names;
    for (const auto& entry : entries) names.push_back(quote(std::invoke(nameOf, entry)));
    fail<ValueError>("there is no weight named {} among [{:.400}]", quote(name),
                     fmt::to_string(fmt::join(names, ", ")));
  }
  return *found;
}

std::int64_t countParameters(const Layer& layer, bool trainableOnly) {
  Dim count = 0;
  for (const HeldVariable& held : variablesOf(layer)) {
    if (held.trainable || !trainableOnly) count = count + held.variable->type().shape.product();
  }
  return count.value();
}

}  // namespace

Tensor Weights::at(std::string_view name) const { return findWeight(entries_, name, &Entry::first).second; }

std::string detail::label(const Layer& layer) {
  return fmt::format("layer {} ({})", quote(layer.name()), printable(layer.className()));
}

Layer::Layer(std::string name, bool trainable) : state_(std::make_shared<LayerState>()) {
  checkedState().name = std::move(name);
  checkedState().trainable = trainable;
}

Layer::Layer(const Layer& other) : state_(other.state_) { checkedState(); }

LayerState& Layer::checkedState() const {
  if (!state_) throw ValueError("the layer or model was moved from");
  return *state_;
}

void Layer::build(const Shapes& /*inputs*/, Builder& /*builder*/) const {}

void Layer::checkInputs(const Shapes& /*inputs*/) const {}

Masks Layer::computeMask(const Tensors& /*inputs*/, const Masks& /*masks*/) const { return {}; }

Shapes Layer::computeOutputShape(const Shapes& inputs) const { return Evaluation::traceShapes(*this, inputs); }

Shape Layer::computeOutputShape(const Shape& input) const {
  return onlyOutput(*this, computeOutputShape(Shapes{input}), "a list of shapes");
}

void Layer::build(const Shapes& inputs) const {
  // Tracing builds the layers inside it as well.
  if (!isBuilt()) Evaluation::ofShapes().call(*this, placeholders(inputs), {}, {}, false);
}

Tensors Layer::forward(const Tensors& inputs, const ForwardOptions& options) const {
  if (std::optional<Tensors> joined = Ambience::join(*this, inputs, options)) return std::move(*joined);
  const Instant instant(statePartsOf(*this));
  Evaluation evaluation = Evaluation::eager();
  Tensors outputs = evaluation.call(*this, inputs, {}, options, false).values;
  Change change;
  for (const auto& [variable, value] : evaluation.weights.updates()) {
    if (value.hasValues()) variable->assign(value, change);  // inside `grad`, it has none
  }
  change.commit();
  for (Tensor& output : outputs) {
    if (output.hasValues()) output = TensorAccess::owned(output);  // it may be a view of a caller's buffer
  }
  return outputs;
}

Tensor Layer::forward(const Tensor& input, const ForwardOptions& options) const {
  return onlyOutput(*this, forward(Tensors{input}, options), "a list of inputs");
}

std::string Layer::name() const {
  // Not in the constructor, where the class is not known yet.
  const std::scoped_lock lock(checkedState().mutex);
  if (!std::exchange(checkedState().nameIsSettled, true)) {
    if (checkedState().name.empty()) {
      checkedState().name = nextName(className());
    } else {
      reserveName(className(), checkedState().name);
    }
  }
  return checkedState().name;
}

bool Layer::isBuilt() const {
  const std::scoped_lock lock(checkedState().mutex);
  return checkedState().built;
}

Weights Layer::weights() const {
  const Instant instant(statePartsOf(*this));
  std::vector<Weights::Entry> entries;
  withContext([&] { return label(*this); },
              [&] {
                for (const HeldVariable& held : variablesOf(*this)) {
                  entries.emplace_back(held.path, held.variable->value());
                }
              });
  return Weights(std::move(entries));
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the layer, though not this handle
void Layer::setWeight(std::string_view name, const Tensor& value) {
  withContext([&] { return label(*this); },
              [&] {
                if (!isBuilt()) throw ValueError("it has no weights until it is called or built");
                const std::vector<HeldVariable> held = variablesOf(*this);
                findWeight(held, name, &HeldVariable::path).variable->assign(value);
              });
}

void Layer::setWeights(const Weights& weights) {
  Tensors values;
  for (const Weights::Entry& entry : weights) values.push_back(entry.second);
  setWeights(values);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the layer, though not this handle
void Layer::setWeights(const Tensors& values) {
  withContext([&] { return label(*this); },
              [&] {
                const std::vector<HeldVariable> held = variablesOf(*this);
                if (held.size() != values.size()) {
                  fail<ValueError>("it has {}{}, but got {}", countOf(held.size(), "weight"),
                                   isBuilt() ? "" : " until it is called or built", values.size());
                }
                Change change;
                for (std::size_t index = 0; index < held.size(); ++index)
                  held[index].variable->assign(values[index], change);
                change.commit();
              });
}

std::int64_t Layer::paramCount() const { return countParameters(*this, false); }
std::int64_t Layer::trainableParamCount() const { return countParameters(*this, true); }

bool Layer::isTrainable() const { return checkedState().trainable; }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the layer, though not this handle
void Layer::setTrainable(bool trainable) {
  checkedState().trainable = trainable;
  for (const LayerState::Sublayer& inner : checkedState().sublayers) inner.layer->setTrainable(trainable);
}

std::string Layer::toString() const {
  std::string text = fmt::format("{}(name={}", printable(className()), quote(name()));
  for (const auto& [key, value] : config()) {
    if (value.isNull()) continue;
    const ConfigValue* innerClass = value.isConfig() ? value.config().find("class_name") : nullptr;
    text += fmt::format(", {}={}", printable(key), (innerClass != nullptr ? *innerClass : value).toString());
  }
  return text + ")";
}

}  // namespace lamina
